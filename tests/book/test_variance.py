import numpy as np
import pytest
import scipy.fft
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from fredbook.variance import (
    Moments,
    coordinate_variances,
    masked_shares,
    matrix_of,
    orthogonality_defect,
    principal_axes,
    running_share,
    top_k_share,
)
from fredlib import FredlibError
from fredlib.transforms import make_transform

quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)
seeds, sizes = st.integers(0, 10**6), st.integers(2, 7)


def draw(seed, *shape, dtype=torch.float64):
    return torch.randn(*shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def correlated(seed, d):
    return draw(seed, 30, d) @ draw(seed + 1, d, d) + 5


@quick
@given(seeds, sizes, st.integers(1, 30))
def test_moments_match_numpy_however_they_are_batched(seed, d, batch):
    x = correlated(seed, d) + 1e6  # far from zero, where E[x²] - E[x]² would cancel
    moments = Moments.of_batches(x.split(batch))
    assert moments.count == len(x)
    np.testing.assert_allclose(moments.mean, x.numpy().mean(0))
    np.testing.assert_allclose(moments.covariance, np.cov(x.numpy().T, bias=True), atol=1e-7)


def test_pooling_leaves_its_terms_alone():
    a, b = Moments.of(correlated(0, 3)), Moments.of(correlated(2, 3))
    before = a.covariance.clone()
    assert (a + b).count == 60
    assert torch.equal(a.covariance, before)


def test_the_matrix_of_a_transform_acts_like_scipy():
    x = draw(0, 3, 5)
    matrix = matrix_of(make_transform("dct", (3, 5)).forward, (3, 5))
    expected = scipy.fft.dctn(x.numpy(), norm="ortho").ravel()
    np.testing.assert_allclose(matrix @ x.flatten(), expected, atol=1e-12)


def test_principal_axes_match_scikit_learn():
    x = correlated(0, 6)
    values, axes = principal_axes(Moments.of(x).covariance)
    pca = PCA().fit(x.numpy())
    np.testing.assert_allclose(running_share(values)[1:], pca.explained_variance_ratio_.cumsum())
    np.testing.assert_allclose(abs(axes.numpy() @ pca.components_.T), np.eye(6), atol=1e-8)


def test_shares_by_hand():
    variances = torch.tensor([1.0, 5.0, 2.0])
    assert running_share(variances).tolist() == [0, 1 / 8, 6 / 8, 1]
    assert top_k_share(variances).tolist() == [0, 5 / 8, 7 / 8, 1]


@quick
@given(seeds, sizes, st.sampled_from([torch.float64, torch.complex128]))
def test_masked_shares_match_a_round_trip_of_the_examples(seed, d, dtype):
    x, matrix, mask = correlated(seed, d), draw(seed + 2, d, d, dtype=dtype), draw(seed + 3, d) > 0
    z = x.to(dtype) @ matrix.T
    back = torch.linalg.solve(matrix, (z * mask).T).T
    covariance = Moments.of(x).covariance
    among, kept = masked_shares(covariance, matrix, mask)
    torch.testing.assert_close(coordinate_variances(covariance, matrix), z.var(0, correction=0))
    torch.testing.assert_close(among, z.var(0)[mask].sum() / z.var(0).sum())
    torch.testing.assert_close(kept, back.var(0).sum() / x.var(0).sum())


@quick
@given(seeds, sizes, st.floats(0.01, 100))
def test_scaled_orthogonal_maps_preserve_shares_and_never_beat_pca(seed, d, scale):
    covariance = Moments.of(correlated(seed, d)).covariance
    matrix = scale * torch.linalg.qr(draw(seed + 2, d, d)).Q
    assert orthogonality_defect(matrix) < 1e-12
    torch.testing.assert_close(*masked_shares(covariance, matrix, draw(seed + 3, 4, d) > 0))
    best = running_share(principal_axes(covariance)[0])
    assert (top_k_share(coordinate_variances(covariance, matrix)) <= best + 1e-12).all()


def test_a_stretch_does_not_preserve_shares():
    stretch = torch.tensor([2.0, 1.0]).double().diag()
    shares = masked_shares(torch.eye(2).double(), stretch, torch.tensor([True, False]))
    assert [float(share) for share in shares] == pytest.approx([0.8, 0.5])
    assert orthogonality_defect(stretch) == pytest.approx(0.6)


def test_refusals():
    with pytest.raises(FredlibError, match="examples that differ"):
        top_k_share(torch.zeros(3))
    with pytest.raises(FredlibError, match="singular"):
        masked_shares(torch.eye(2), torch.ones(2, 2), torch.tensor([True, False]))
