"""CuPy's and PyTorch's GPU arrays."""

import gc

import numpy as np
import pytest
import voxreg
from support import Elsewhere, OnlyDLPack, cannot_use_gpu, need_gpu, need_gpu_library

SLEEP_CYCLES = 500_000_000  # About a quarter of a second, where a call takes a millisecond.


class CuPy:
    def __init__(self):
        self.cupy = need_gpu_library("cupy")
        self.kernel = self.cupy.RawKernel(
            """extern "C" __global__ void spin(long long cycles) {
                 const long long start = clock64();
                 while (clock64() - start < cycles) {}
               }""",
            "spin",
        )

    def upload(self, array):
        return self.cupy.asarray(np.array(array, order="C"))

    def new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def default_stream(self):
        return self.cupy.cuda.Stream.null

    def handle(self, stream):
        return stream.ptr

    def using(self, stream):
        return stream

    def is_idle(self, stream):
        return stream.done

    def sleep(self, cycles):
        self.kernel((1,), (1,), (np.int64(cycles),))

    def add(self, a, b, out):
        self.cupy.add(a, b, out=out)

    def synchronize(self):
        self.cupy.cuda.Device().synchronize()


class Torch:
    def __init__(self):
        self.torch = need_gpu_library("torch")
        if not self.torch.cuda.is_available():
            cannot_use_gpu("this PyTorch has no CUDA")

    def upload(self, array):
        return self.torch.from_numpy(np.array(array, order="C")).cuda()

    def new_stream(self):
        return self.torch.cuda.Stream()

    def default_stream(self):
        return self.torch.cuda.default_stream()

    def handle(self, stream):
        return stream.cuda_stream

    def using(self, stream):
        return self.torch.cuda.stream(stream)

    def is_idle(self, stream):
        return stream.query()

    def sleep(self, cycles):
        self.torch.cuda._sleep(cycles)

    def add(self, a, b, out):
        self.torch.add(a, b, out=out)

    def synchronize(self):
        self.torch.cuda.synchronize()


@pytest.fixture(scope="module")
def gpu():
    need_gpu()
    return voxreg.Context(backend="cuda")


@pytest.fixture(scope="module")
def cupy(gpu):
    return CuPy()


@pytest.fixture(scope="module")
def torch(gpu):
    return Torch()


@pytest.fixture(scope="module", params=["cupy", "torch"])
def library(request):
    return request.getfixturevalue(request.param)


def read_back(context, points):
    return context.points(context.prepare(points))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gpu_arrays_give_the_result_of_host_arrays(gpu, library, target, source, options, dtype):
    target, source = target.astype(dtype), source.astype(dtype)
    expected = gpu.align(target, source, None, options)
    assert expected.converged
    on_gpu = library.upload(target), library.upload(source)
    assert gpu.align(*on_gpu, None, options) == expected
    assert gpu.align(on_gpu[0], source, None, options) == expected
    assert voxreg.align(*on_gpu, options=options) == expected
    assert voxreg.cluster(on_gpu[0]) == gpu.cluster(target)


def test_strides(gpu, library, source):
    points = library.upload(source)
    for cut in (np.s_[:, :3], np.s_[5::3], np.s_[:, 1:], np.s_[7:8], np.s_[:0]):
        np.testing.assert_array_equal(read_back(gpu, points[cut]), source[cut][:, :3])
    np.testing.assert_array_equal(read_back(gpu, library.upload(source.T).T), source[:, :3])


def test_negative_strides(gpu, cupy, source):
    points = cupy.upload(source)[::-1, ::-1]
    np.testing.assert_array_equal(read_back(gpu, points), source[::-1, :0:-1])


def test_indices_times_and_attributes(gpu, library, source):
    indices = np.arange(0, len(source), 3, dtype=np.int32)
    times = np.linspace(-0.05, 0.05, len(source), dtype=np.float32)
    moving = voxreg.CloudOptions(velocity=[0, 0, 0.2, 10, 0, 0])

    def prepared(place):
        points = place(source)
        view = voxreg.PointView(
            points, indices=place(indices), times=place(times), attributes=points[:, 3]
        )
        return gpu.prepare(view, moving)

    cloud = prepared(library.upload)
    np.testing.assert_array_equal(gpu.points(cloud), gpu.points(prepared(np.asarray)))
    np.testing.assert_array_equal(gpu.attributes(cloud), source[indices, 3:])
    with pytest.raises(voxreg.InvalidArgument, match="times must be where the points are"):
        gpu.prepare(voxreg.PointView(library.upload(source), times=times))


def test_no_copy_is_asked_for(gpu, library, source):
    points = OnlyDLPack(library.upload(source))
    np.testing.assert_array_equal(read_back(gpu, points), source[:, :3])
    assert points.requests == [{"stream": 1, "max_version": (1, 0)}]


def sees_late_points(context, library, stream, source, wrap):
    """Whether a call sees points that `stream` writes only after a long sleep."""
    final, zeros = library.upload(source), library.upload(np.zeros_like(source))
    points = library.upload(np.zeros_like(source))
    library.synchronize()
    with library.using(stream):
        # Loading a kernel or allocating may wait for the whole GPU, which would hide a mistake.
        library.sleep(1)
        library.add(zeros, zeros, points)
        for _ in range(2):
            read_back(context, wrap(final))
        library.synchronize()

        library.sleep(SLEEP_CYCLES)
        library.add(final, zeros, points)
        assert not library.is_idle(stream)
        seen = read_back(context, wrap(points))
    library.synchronize()
    return np.array_equal(seen, source[:, :3])


@pytest.mark.parametrize("wrap", [lambda array: array, OnlyDLPack], ids=["plain", "dlpack"])
@pytest.mark.parametrize("reader", ["private", "same", "other"])
@pytest.mark.parametrize("writer", ["side", "default"])
def test_a_call_waits_for_the_current_stream(library, source, writer, reader, wrap):
    stream = library.new_stream() if writer == "side" else library.default_stream()
    other = library.new_stream()
    handle = {"private": 0, "same": library.handle(stream), "other": library.handle(other)}[reader]
    context = voxreg.Context(backend="cuda", stream=handle)
    assert sees_late_points(context, library, stream, source, wrap)
    del context  # Before its stream.


def test_that_check_fails_without_ordering(gpu, library, source):
    def unordered(array):
        return OnlyDLPack(array, stream=-1)

    # Two streams may share a hardware queue, and so be in order by chance.
    streams = [library.new_stream() for _ in range(4)]
    assert not all(sees_late_points(gpu, library, one, source, unordered) for one in streams)


def test_odometry(library, target, source):
    settings = voxreg.ContextOptions(backend="cuda")
    from_host, from_gpu = voxreg.Odometry(None, settings), voxreg.Odometry(None, settings)
    for scan in (target, source):
        assert from_gpu.add(library.upload(scan)) == from_host.add(scan)


def test_the_array_is_let_go(gpu, cupy, source):
    pool = cupy.cupy.get_default_memory_pool()
    gc.collect()
    before = pool.used_bytes()
    points = cupy.upload(source)
    gpu.prepare(points)
    assert pool.used_bytes() > before
    del points
    assert pool.used_bytes() == before


def test_the_tensor_is_let_go(gpu, torch, source):
    gc.collect()
    before = torch.torch.cuda.memory_allocated()
    points = torch.upload(source)
    gpu.prepare(points)
    assert torch.torch.cuda.memory_allocated() > before
    del points
    assert torch.torch.cuda.memory_allocated() == before


def test_managed_memory(gpu, cupy, source):
    memory = cupy.cupy.cuda.malloc_managed(source.nbytes)
    points = cupy.cupy.ndarray(source.shape, source.dtype, memory)
    points[...] = cupy.upload(source)
    np.testing.assert_array_equal(read_back(gpu, points), source[:, :3])

    class NumberedOtherwise(OnlyDLPack):  # As device 0 is to a context on GPU 1.
        def __dlpack_device__(self):
            return 13, 1

    np.testing.assert_array_equal(read_back(gpu, NumberedOtherwise(points)), source[:, :3])


def test_pinned_tensors(gpu, cpu, torch, source):
    points = torch.torch.from_numpy(source.copy()).pin_memory()
    for context in (gpu, cpu):
        np.testing.assert_array_equal(read_back(context, points), source[:, :3])
        np.testing.assert_array_equal(read_back(context, OnlyDLPack(points)), source[:, :3])


def test_refusals(gpu, cpu, library, source):
    points = library.upload(source)
    with pytest.raises(voxreg.InvalidArgument, match="on GPU 0, but this context runs on the CPU"):
        cpu.prepare(points)
    with pytest.raises(TypeError, match="float32 or float64, but holds float16"):
        gpu.prepare(library.upload(source.astype(np.float16)))
    with pytest.raises(voxreg.InvalidArgument, match=r"has the shape \(5, 2\)"):
        gpu.prepare(points[:5, :2])
    with pytest.raises(TypeError, match="the guess must be an array of real numbers on the host"):
        gpu.align(points, points, library.upload(np.eye(4)))


def test_a_tensor_that_requires_grad(gpu, torch, source):
    points = torch.upload(source).requires_grad_()
    with pytest.raises(TypeError, match="detach"):
        gpu.prepare(points)
    assert gpu.prepare(points.detach()).size == len(source)


def test_an_array_on_another_gpu(gpu):
    with pytest.raises(voxreg.InvalidArgument, match="on GPU 1, but this context runs on GPU 0"):
        gpu.prepare(Elsewhere(2, 1))
