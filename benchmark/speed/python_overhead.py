"""Measures what a call costs in Python beyond what it costs in C++.

Usage: python_overhead.py [--backend auto|cpu|cuda] [--repeats N]

It aligns the sample pair with one clock around the Python call, and another in C++ around the
library's part of that same call. The overhead is the difference: reading the arrays, ordering the
streams, the options, the guess, the GIL, and taking the pose from the result. A long call on the
CPU pushes the interpreter out of the caches, so a small part of the pair is measured too.
"""

import argparse
import contextlib
import functools
import importlib
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import voxreg
from voxreg._core import last_call_seconds

SAMPLE = Path(__file__).resolve().parents[2] / "data" / "sample"
LIMIT_MICROSECONDS = 50

# A name, how to make its array from NumPy's, and the stream to work on.
Input = tuple[str, Callable[[Any], Any], contextlib.AbstractContextManager[Any]]


def optional(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        print(f"{name} is not installed, so it is left out")
        return None


def inputs(on_gpu: bool) -> Iterator[Input]:
    plain = contextlib.nullcontext()
    torch, cupy = optional("torch"), optional("cupy") if on_gpu else None
    yield "numpy", np.asarray, plain
    if torch:
        yield "torch, host", torch.from_numpy, plain
    if cupy:
        yield "cupy", cupy.asarray, plain
        yield "cupy, side stream", cupy.asarray, cupy.cuda.Stream(non_blocking=True)
    if torch and on_gpu and torch.cuda.is_available():

        def upload(array: Any) -> Any:
            return torch.from_numpy(array).cuda()

        yield "torch", upload, plain
        yield "torch, side stream", upload, torch.cuda.stream(torch.cuda.Stream())


def measure(call: Callable[[], voxreg.Result], repeats: int) -> str:
    in_cpp, added = [], []
    for turn in range(-10, repeats):  # The first ones warm up.
        start = time.perf_counter()
        _ = call().T_target_source
        whole = time.perf_counter() - start
        if turn >= 0:
            in_cpp.append(1e6 * last_call_seconds())
            added.append(1e6 * whole - in_cpp[-1])
    return f"{np.median(in_cpp):10.1f}{np.median(added):+10.1f}{np.percentile(added, 95):+10.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the Python package's cost per call.")
    parser.add_argument("--backend", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--repeats", type=int, default=500)
    arguments = parser.parse_args()

    context = voxreg.Context(backend=arguments.backend)
    on_gpu = context.backend is voxreg.Backend.Cuda
    print(voxreg.gpu_info().description if on_gpu else f"CPU, {context.threads} threads")
    scans = [
        np.fromfile(SAMPLE / f"{n}.bin", np.float32).reshape(-1, 4) for n in ("target", "source")
    ]
    kinds = list(inputs(on_gpu))
    guess, options = np.eye(4), voxreg.Options(cloud=voxreg.CloudOptions(downsample=0.25))
    calls: dict[str, Callable[..., voxreg.Result]] = {
        "Context.align": lambda a, b: context.align(a, b, guess, options),
        "voxreg.align": lambda a, b: voxreg.align(
            a, b, guess, downsample=0.25, backend=arguments.backend
        ),
    }
    print(f"Microseconds; Python may add {LIMIT_MICROSECONDS}.")
    print(f"{'input':20}{'call':15}{'points':>8}{'C++':>10}{'median':>10}{'95 %':>10}")
    for name, convert, stream in kinds:
        with stream:
            for step, call in itertools.product((1, 100), calls):
                pair = [convert(scan[::step].copy()) for scan in scans]
                figures = measure(functools.partial(calls[call], *pair), arguments.repeats)
                print(f"{name:20}{call:15}{len(pair[1]):8}{figures}")


if __name__ == "__main__":
    main()
