"""Registers each scan of a folder to the one before, across the workers of a Dask cluster.

    python dask_pairs.py FOLDER                            on workers that it starts here
    python dask_pairs.py FOLDER --scheduler tcp://HOST:8786

FOLDER holds KITTI .bin scans, and every worker must see it under the same path. It prints a line
per pair: the source's name, the status, and T_target_source as a row-major 3 x 4.

Start one worker per GPU, each with its own CUDA_VISIBLE_DEVICES and with `--nthreads 1`.
"""

import argparse
import itertools
import os
from pathlib import Path

import numpy as np
import voxreg
from distributed import Client, LocalCluster, Worker, WorkerPlugin, get_worker


class Registrar(WorkerPlugin):
    """Gives each worker one context. A context cannot travel, but its options can."""

    name = "voxreg"

    def __init__(self, options: voxreg.ContextOptions) -> None:
        self.options = options

    def setup(self, worker: Worker) -> None:
        self.context = voxreg.Context(self.options)


def register(target: Path, source: Path, options: voxreg.Options) -> voxreg.Result:
    """Runs on a worker, which reads the scans itself: only names, options and results travel."""
    registrar = get_worker().plugins[Registrar.name]
    assert isinstance(registrar, Registrar)
    scans = [np.fromfile(path, np.float32).reshape(-1, 4) for path in (target, source)]
    return registrar.context.align(scans[0], scans[1], options=options)


def main() -> int:
    parser = argparse.ArgumentParser(description="Registers consecutive scans on a Dask cluster.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scheduler", help="a running cluster's address")
    parser.add_argument("--workers", type=int, default=2, help="how many to start without one")
    parser.add_argument("--backend", choices=["auto", "cpu", "cuda"], default="auto")
    arguments = parser.parse_args()
    pairs = list(itertools.pairwise(sorted(arguments.folder.resolve().glob("*.bin"))))
    if not pairs:
        parser.error(f"{arguments.folder} has fewer than two .bin scans")
    if arguments.workers < 1:
        parser.error("--workers must be at least 1")

    options = voxreg.Options(cloud=voxreg.CloudOptions(downsample=0.25))
    context = voxreg.ContextOptions(backend=arguments.backend)
    if arguments.scheduler:
        client = Client(arguments.scheduler)
    else:
        context.threads = max(1, len(os.sched_getaffinity(0)) // arguments.workers)
        client = Client(local_cluster(arguments.workers))

    failures = 0
    with client.cluster or client, client:
        client.register_plugin(Registrar(context))
        futures = client.map(register, *zip(*pairs, strict=True), options=options, pure=False)
        for (_, source), future in zip(pairs, futures, strict=True):
            try:
                result = future.result()
            except (OSError, ValueError) as error:  # One bad scan does not cost the others.
                print(source.name, "failed:", error)
                failures += 1
                continue
            print(source.name, result.status, *result.T_target_source[:3].ravel())
            failures += not result.converged
    return 1 if failures else 0


def local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Without a dashboard the scheduler still serves its status, by default to the network.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


if __name__ == "__main__":
    raise SystemExit(main())
