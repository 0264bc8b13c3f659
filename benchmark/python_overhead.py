"""Measures what a call costs in Python beyond what it costs in C++.

Usage: python_overhead.py [--backend auto|cpu|cuda] [--repeats N]

It aligns the sample pair, in turns from Python with a clock around the whole call, and through a
hook that starts its clock in C++ once the arguments are ready. The overhead is the median of the
differences within each turn. It covers reading the arrays, ordering the streams, the options, the
guess, the GIL, and taking the pose from the result. Since a long call varies by more than that, it
is also measured on a small part of the pair.
"""

import argparse
import contextlib
import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import voxreg
from voxreg._core import time_align

SAMPLE = Path(__file__).resolve().parent.parent / "data" / "sample"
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


def measure(context: voxreg.Context, target: Any, source: Any, repeats: int) -> list[float]:
    """Microseconds: the C++ call, and the overheads of `Context.align` and `voxreg.align`."""
    guess, backend = np.eye(4), str(context.backend)
    options = voxreg.Options(cloud=voxreg.CloudOptions(downsample=0.25))

    def in_cpp() -> float:
        return time_align(context, target, source, guess, options)

    def method() -> float:
        start = time.perf_counter()
        _ = context.align(target, source, guess, options).T_target_source
        return time.perf_counter() - start

    def function() -> float:
        start = time.perf_counter()
        _ = voxreg.align(target, source, guess, downsample=0.25, backend=backend).T_target_source
        return time.perf_counter() - start

    def compare(in_python: Callable[[], float]) -> tuple[float, float]:
        turns = []
        for turn in range(-10, repeats):  # The first ones warm up.
            order = (in_cpp, in_python) if turn % 2 else (in_python, in_cpp)
            seconds = {call: call() for call in order}
            if turn >= 0:
                turns.append((seconds[in_cpp], seconds[in_python] - seconds[in_cpp]))
        return statistics.median(t[0] for t in turns), statistics.median(t[1] for t in turns)

    return [1e6 * seconds for seconds in (*compare(method), compare(function)[1])]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the Python package's cost per call.")
    parser.add_argument("--backend", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--repeats", type=int, default=500)
    arguments = parser.parse_args()

    # The one that voxreg.align uses, so that all three calls share their threads and memory.
    context = voxreg._default._context(arguments.backend)
    on_gpu = context.backend is voxreg.Backend.Cuda
    print(voxreg.gpu_info().description if on_gpu else f"CPU, {context.threads} threads")
    scans = [
        np.fromfile(SAMPLE / f"{n}.bin", np.float32).reshape(-1, 4) for n in ("target", "source")
    ]
    kinds = list(inputs(on_gpu))
    print(f"Microseconds; the limit is +{LIMIT_MICROSECONDS}.")
    print(f"{'input':20}{'points':>8}{'C++':>10}{'Context.align':>15}{'voxreg.align':>15}")
    for name, convert, stream in kinds:
        with stream:
            for step in (1, 100):
                target, source = (convert(scan[::step].copy()) for scan in scans)
                cpp, method, function = measure(context, target, source, arguments.repeats)
                print(f"{name:20}{len(source):8}{cpp:10.1f}{method:+15.1f}{function:+15.1f}")


if __name__ == "__main__":
    main()
