import numpy as np
import pytest
import voxreg


def row(start, count):
    return np.array([[start + 0.1 * i, 0, 0] for i in range(count)], np.float32)


# Three points, five points, and one alone.
GROUPS = np.vstack([row(0.05, 3), row(10.05, 5), row(50.05, 1)])


def test_cluster(backend, context):
    points = np.vstack([GROUPS, [[np.nan, 0, 0]]])
    found = voxreg.cluster(points, tolerance=0.2, min_size=2, backend=backend)
    assert found.labels.tolist() == [1] * 3 + [0] * 5 + [-1, -1]
    assert found.sizes.tolist() == [5, 3]
    assert voxreg.cluster(points, max_size=4, backend=backend).sizes.tolist() == [3, 1]
    assert voxreg.cluster(points, tolerance=20, backend=backend).sizes.tolist() == [8, 1]
    assert voxreg.cluster(points[:0], backend=backend).labels.shape == (0,)

    cloud, options = context.prepare(points), voxreg.ClusterOptions(min_size=4)
    assert context.cluster(cloud, options).labels.tolist() == [-1] * 3 + [0] * 5 + [-1]
    assert context.input_indices(context.keep_clusters(cloud, options)).tolist() == [3, 4, 5, 6, 7]


def test_voxel_grid_averages_attributes(context):
    cloud = context.prepare(voxreg.PointView(GROUPS, attributes=np.arange(9, dtype=np.float32)))
    thinned = context.voxel_grid(cloud, voxreg.VoxelGridOptions(leaf_size=[1, 2, 3], min_points=2))
    np.testing.assert_allclose(context.points(thinned)[:, 0], [0.15, 10.25], atol=1e-4)
    np.testing.assert_allclose(context.attributes(thinned), [[1], [5]], atol=1e-4)


def test_outliers(context):
    cloud = context.prepare(GROUPS)
    crowded = voxreg.RadiusOutlierOptions(radius=1, min_neighbors=3)
    assert context.input_indices(context.remove_radius_outliers(cloud, crowded)).tolist() == [
        3,
        4,
        5,
        6,
        7,
    ]
    part = context.prepare(GROUPS[:4])
    assert context.remove_radius_outliers(part, crowded).size == 0
    assert context.remove_radius_outliers(part, crowded, surface=cloud).size == 1

    usual = context.remove_statistical_outliers(
        cloud, voxreg.StatisticalOutlierOptions(neighbors=2)
    )
    assert context.input_indices(usual).tolist() == list(range(8))


def test_normals(context):
    floor = context.prepare(np.mgrid[0:2:0.1, 0:2:0.1, 1:2].reshape(3, -1).T)
    with pytest.raises(voxreg.InvalidArgument, match="normals"):
        context.normals(floor)
    for height, side in ((5, 1), (-5, -1)):
        options = voxreg.NormalOptions(viewpoint=(0, 0, height))
        normals = context.normals(context.estimate_normals(floor, options))
        np.testing.assert_allclose(normals["direction"], [[0, 0, side]] * 400, atol=1e-4)
        np.testing.assert_allclose(normals["curvature"], 0, atol=1e-4)
