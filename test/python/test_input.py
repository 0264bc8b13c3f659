"""Arrays on the host: what is read, and what is refused."""

import sys

import numpy as np
import pytest
import voxreg
from support import Elsewhere, OnlyDLPack, shift


def unaligned(points):
    records = np.zeros(len(points), [("ring", "u1"), ("xyz", points.dtype, 3)])
    records["xyz"] = points[:, :3]
    assert not records["xyz"].flags.aligned
    return records["xyz"]


LAYOUTS = {
    "four columns": lambda points: points,
    "three columns": lambda points: points[:, :3].copy(),
    "three of four": lambda points: points[:, :3],
    "every third": lambda points: points[1::3],
    "reversed": lambda points: points[::-1, ::-1],
    "fortran": np.asfortranarray,
    "repeated": lambda points: np.broadcast_to(points[5], (9, 4)),
    "unaligned": unaligned,
    "one": lambda points: points[3:4],
    "none": lambda points: points[:0],
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(context, source, layout, dtype):
    points = LAYOUTS[layout](source[:1000].astype(dtype))
    points.flags.writeable = False
    found = context.points(context.prepare(points))
    assert found.dtype == np.float64
    np.testing.assert_allclose(
        found, points[:, :3], rtol=0, atol=0 if dtype is np.float32 else 1e-5
    )


def test_doubles_keep_their_precision(context, source):
    far = source[:, :3] + np.array([5e5, 4e6, 0])
    np.testing.assert_allclose(context.points(context.prepare(far)), far, rtol=0, atol=2e-5)


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("wrap", [OnlyDLPack, OldDLPack, memoryview, np.asarray])
def test_other_protocols_are_read_and_let_go(context, source, wrap):
    points = source.copy()[::-2, :3]
    references = sys.getrefcount(points)
    np.testing.assert_array_equal(context.points(context.prepare(wrap(points))), points)
    assert sys.getrefcount(points) == references


def test_tensors_on_the_cpu(context, source):
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(source.copy())
    parameter = torch.nn.Parameter(tensor, requires_grad=False)
    for points in (tensor, tensor[3::2, 1:], tensor.T.contiguous().T, tensor[:0], parameter):
        np.testing.assert_array_equal(
            context.points(context.prepare(points)), points[:, :3].numpy()
        )
    assert context.align(tensor, tensor, torch.eye(4)).converged

    for points in (tensor.clone().requires_grad_(), torch.nn.Parameter(tensor)):
        with pytest.raises(TypeError, match="detach"):
            context.prepare(points)
    with pytest.raises(TypeError, match="holds bfloat16"):
        context.prepare(tensor.bfloat16())
    with pytest.raises(TypeError, match="cannot be read"):
        context.prepare(tensor.to_sparse())
    with pytest.raises(TypeError, match="resolve_neg"):
        context.prepare(torch.complex(tensor, tensor).conj().imag)


@pytest.mark.parametrize("shape", [(), (12,), (5, 2), (2, 5, 4), (0, 0)])
def test_wrong_shapes(cpu, source, shape):
    with pytest.raises(ValueError) as caught:
        cpu.align(source, np.zeros(shape))
    assert str(caught.value) == (
        "the source must be an N x 3 to N x 16 or H x W x 3 array of float32 or float64, "
        f"but has the shape {shape}"
    )


@pytest.mark.parametrize(
    "dtype", ["int32", "int64", "float16", ">f4", "complex64", "object", "bool"]
)
def test_wrong_dtypes(cpu, source, dtype):
    with pytest.raises(TypeError, match=f"the target must be .* float64, but holds {dtype}$"):
        cpu.align(np.zeros((9, 3), dtype), source)


@pytest.mark.parametrize("points", [[[1.0, 2.0, 3.0]], "scan.bin", 3, np.zeros((9, 3), "M8[s]")])
def test_what_is_no_array_of_numbers(cpu, points):
    with pytest.raises(TypeError, match=f"N x 3 to N x 16 .*{type(points).__name__}"):
        cpu.prepare(points)


def test_arrays_on_other_devices(cpu):
    for cuda_or_managed in (2, 13):
        with pytest.raises(
            voxreg.InvalidArgument, match="on GPU 1, but this context runs on the CPU"
        ):
            cpu.prepare(Elsewhere(cuda_or_managed, 1))
    with pytest.raises(voxreg.InvalidArgument, match="DLPack device type 10"):
        cpu.prepare(Elsewhere(10, 0))


def test_indices_and_attributes(context, source):
    indices = np.array([5, 7, 900], np.int32)
    for attributes in (source[:, 3], source[:, 2:], source[::-1, :3], source[:, :0]):
        cloud = context.prepare(voxreg.PointView(source, indices=indices, attributes=attributes))
        np.testing.assert_array_equal(context.input_indices(cloud), indices)
        np.testing.assert_array_equal(context.points(cloud), source[indices, :3])
        np.testing.assert_array_equal(context.attributes(cloud), np.c_[attributes[indices]])
    assert context.prepare(voxreg.PointView(source, indices=indices[:0])).size == 0


def test_times_deskew(context, source):
    times = np.linspace(0.05, -0.05, 2 * len(source), dtype=np.float32)[::-2]
    moving = voxreg.CloudOptions(velocity=[0, 0, 0, 10, 0, 0])
    cloud = context.prepare(voxreg.PointView(source, times=times), moving)
    expected = source[:, :3] + np.outer(times, [10, 0, 0])
    np.testing.assert_allclose(context.points(cloud), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("extra", "error", "message"),
    [
        ({"indices": np.arange(3)}, TypeError, "int32, but holds int64"),
        ({"indices": np.arange(6, dtype=np.int32)[::2]}, ValueError, "contiguous"),
        ({"indices": np.array([10], np.int32)}, ValueError, "outside"),
        ({"indices": np.zeros((2, 2), np.int32)}, ValueError, r"shape \(2, 2\)"),
        ({"times": np.zeros(10)}, TypeError, "float32, but holds float64"),
        ({"times": np.zeros(9, np.float32)}, ValueError, "each of the 10 points, but has 9"),
        ({"attributes": np.zeros(11, np.float32)}, ValueError, "each of the 10 points, but has 11"),
        ({"attributes": np.zeros((10, 2), np.float32, "F")}, ValueError, "adjacent"),
    ],
)
def test_wrong_extras(cpu, source, extra, error, message):
    with pytest.raises(error, match=message):
        cpu.prepare(voxreg.PointView(source[:10], **extra))


def test_poses_in_any_layout(cpu, source):
    guess = shift(1000, 2, 3)
    for given in (
        guess,
        np.asfortranarray(guess),
        guess.astype(np.float32),
        guess.astype(int).tolist(),
    ):
        result = cpu.align(source[:500], source[:500], given)
        assert result.status is voxreg.Status.NoOverlap
        np.testing.assert_allclose(result.T_target_source, guess, atol=1e-9)


@pytest.mark.parametrize(
    ("guess", "error", "message"),
    [
        (np.eye(4)[:3], ValueError, r"shape \(4, 4\), but has the shape \(3, 4\)"),
        (np.eye(4, dtype=complex), TypeError, "real numbers .* complex128"),
        (voxreg.Options(), TypeError, "real numbers .*Options"),
        (shift(1, 2, 3).T, ValueError, "not a rigid transform"),
        (np.full((4, 4), np.nan), ValueError, "not finite"),
    ],
)
def test_wrong_poses(cpu, source, guess, error, message):
    with pytest.raises(error, match=f"the guess .*{message}"):
        cpu.align(source, source, guess)


def test_a_mask_is_not_ignored(context, source):
    masked = np.ma.masked_greater(source, 5)
    with pytest.raises(TypeError, match="has a mask"):
        context.prepare(masked)
    assert context.prepare(masked.filled(np.nan)).counts.non_finite > 0


def test_arrays_are_taken_as_they_come(context, source):
    points = source[:6000, :3]
    expected = context.points(context.prepare(points))
    packed = np.zeros(6000, [("ring", "u2"), ("x", "f4"), ("y", "f4"), ("z", "f4"), ("t", "u8")])
    scattered = np.zeros(6000, [("Z", ">f4"), ("name", "U3"), ("X", ">f4"), ("Y", ">f4")])
    for axis, name in enumerate("xyz"):
        packed[name] = scattered[name.upper()] = points[:, axis]
    image = np.asfortranarray(points.reshape(60, 100, 3))
    wide = np.hstack([points, np.ones((6000, 13), np.float32)])
    for array in (wide, image, packed, packed.reshape(60, 100), scattered, voxreg.PointView(image)):
        np.testing.assert_array_equal(context.points(context.prepare(array)), expected)
    with pytest.raises(ValueError, match=r"\(3, 17\), so it is probably transposed"):
        context.prepare(points[:17].T)
    with pytest.raises(ValueError, match="no field 'z'"):
        context.prepare(packed[["x", "y"]])
