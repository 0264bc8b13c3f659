"""Registers each scan of a folder to the one before, across the workers of a Dask cluster.

    python dask_pairs.py FOLDER                            on workers that it starts here
    python dask_pairs.py FOLDER --scheduler tcp://HOST:8786

FOLDER holds KITTI .bin scans, and every worker must see it under the same path. A worker gets a
batch of pairs, and registers it in one call. The program prints a line per pair: the source's name,
the status, and T_target_source as a row-major 3 x 4.

Start one worker per GPU, each with its own CUDA_VISIBLE_DEVICES and with `--nthreads 1`.
"""

import argparse
import os
from itertools import pairwise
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


def register(files: list[Path], options: voxreg.Options) -> list[voxreg.Result]:
    """Registers each file to the one before. Only names, options and results travel."""
    registrar = get_worker().plugins[Registrar.name]
    assert isinstance(registrar, Registrar)
    scans, errors = [], {}
    for file in files:
        try:
            scans.append(np.fromfile(file, np.float32).reshape(-1, 4))
        except (OSError, ValueError) as error:  # One bad scan does not cost the others.
            scans.append(np.empty((0, 4), np.float32))
            errors[file] = voxreg.Result(status="failed", error=f"{file.name}: {error}")
    pairs = [(target, source, None) for target, source in pairwise(scans)]
    results = registrar.context.align_pairs(pairs, options)
    return [
        errors.get(target) or errors.get(source) or result
        for (target, source), result in zip(pairwise(files), results, strict=True)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description="Registers consecutive scans on a Dask cluster.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scheduler", help="a running cluster's address")
    parser.add_argument("--workers", type=int, default=2, help="how many to start without one")
    parser.add_argument("--backend", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--batch", type=int, default=64, help="pairs in one task")
    arguments = parser.parse_args()
    files = sorted(arguments.folder.resolve().glob("*.bin"))
    if len(files) < 2:
        parser.error(f"{arguments.folder} has fewer than two .bin scans")
    if arguments.workers < 1 or arguments.batch < 1:
        parser.error("--workers and --batch must be at least 1")
    size = arguments.batch
    batches = [files[first : first + size + 1] for first in range(0, len(files) - 1, size)]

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
        futures = client.map(register, batches, options=options, pure=False)
        for batch, future in zip(batches, futures, strict=True):
            for source, result in zip(batch[1:], future.result(), strict=True):
                details = [result.error] if result.error else result.T_target_source[:3].ravel()
                print(source.name, result.status, *details)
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
