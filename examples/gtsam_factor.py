"""voxreg's matching cost as a factor in GTSAM.

    python gtsam_factor.py FOLDER POSES

FOLDER holds KITTI .bin scans, and POSES a rough pose for each as a row-major 3 x 4. Each scan is
tied to the two before it, and GTSAM solves for all poses at once. They are printed in that form.
"""

import argparse
from pathlib import Path
from typing import Any

import gtsam
import numpy as np
import numpy.typing as npt
import voxreg


def matching_factor(
    context: voxreg.Context, keys: list[int], target: voxreg.VoxelMap, source: voxreg.PreparedCloud
) -> Any:
    """A factor between the poses `T_map_target` and `T_map_source`, which have these two keys.

    At `T_target_source * exp(d)`, voxreg's cost is about g'd + d'Hd / 2 more than at
    `T_target_source`. With H = LL', that is |L^-1 g + L'd|^2 / 2 up to a constant. GTSAM's `Pose3`
    has the same tangent as voxreg: on the right, with the rotation first.
    """

    def error(factor: Any, values: Any, jacobians: Any) -> npt.NDArray[Any]:
        relative = values.atPose3(keys[0]).between(values.atPose3(keys[1]))
        fit = context.linearize(target, source, relative.matrix())
        if fit.status != voxreg.Status.Converged:
            raise ValueError(f"scans {keys[0]} and {keys[1]}: {voxreg.describe(fit.status)}")
        root = np.linalg.cholesky(fit.hessian)
        if jacobians is not None:
            jacobians[0] = -root.T @ relative.inverse().AdjointMap()
            jacobians[1] = root.T
        return np.linalg.solve(root, fit.gradient)

    return gtsam.CustomFactor(gtsam.noiseModel.Unit.Create(6), keys, error)


def main() -> None:
    parser = argparse.ArgumentParser(description="Refines the poses of scans with GTSAM.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("poses", type=Path)
    arguments = parser.parse_args()
    files = sorted(arguments.folder.glob("*.bin"))
    rows = np.loadtxt(arguments.poses, ndmin=2).reshape(-1, 3, 4)
    if len(files) != len(rows):
        parser.error(f"there are {len(files)} scans, but {len(rows)} poses")

    context = voxreg.Context()
    thinning = voxreg.CloudOptions(downsample=0.25)
    graph, start, maps = gtsam.NonlinearFactorGraph(), gtsam.Values(), []
    for key, (file, row) in enumerate(zip(files, rows, strict=True)):
        scan = context.prepare(np.fromfile(file, np.float32).reshape(-1, 4), thinning)
        maps.append(context.build_map(scan))
        start.insert(key, gtsam.Pose3(np.vstack([row, [0, 0, 0, 1]])))
        for earlier in range(max(key - 2, 0), key):
            graph.add(matching_factor(context, [earlier, key], maps[earlier], scan))
    graph.add(gtsam.NonlinearEqualityPose3(0, start.atPose3(0)))

    # The matches change with the poses, so a good step can raise the error. Take a fixed number.
    optimizer = gtsam.GaussNewtonOptimizer(graph, start)
    for _ in range(8):
        optimizer.iterate()
    for key in range(len(files)):
        print(*optimizer.values().atPose3(key).matrix()[:3].ravel())


if __name__ == "__main__":
    main()
