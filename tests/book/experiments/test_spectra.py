import numpy as np
import pytest
import scipy.fft
from sklearn.decomposition import PCA

from fredbook.experiments import PrincipalComponents, Records, Spectrum, from_spec, spectra_of
from fredlib import FredlibError, load_dataset

AXES = (2, 3)


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.setenv("FREDLIB_RUNS", str(tmp_path / "runs"))
    monkeypatch.setenv("FREDLIB_RESULTS", str(tmp_path / "results"))
    return Records(mode="local")


def write(path, shape=(3, 6, 8), constant_class=False):
    rng = np.random.default_rng(0)
    y = np.arange(210) % 3 % 2  # classes of unequal size
    x = rng.normal(size=(210, *shape)).cumsum(1).cumsum(2).cumsum(3) + 3 * y[:, None, None, None]
    x = ((x - x.min()) / np.ptp(x)).astype(np.float32)
    if constant_class:
        x[y == 1] = x[1]
    np.savez(path, x_train=x[:150], y_train=y[:150], x_test=x[150:], y_test=y[150:])
    return str(path)


def groups(path, split="train"):
    """Each class's normalised examples, then all of them."""
    data = load_dataset(path)
    part = getattr(data, split)
    x, y = data.normalisation(part.x).double().numpy(), part.y.numpy()
    return [x[y == 0], x[y == 1], x]


def dct_variance(x):
    return scipy.fft.dctn(x, axes=AXES, norm="ortho").var(0).sum(0)


def curve(variances, order=None):
    variances = variances.ravel()
    order = np.argsort(-variances) if order is None else order
    return np.r_[0, variances[order].cumsum() / variances.sum()]


def channels_as_rows(x):
    return (x - x.mean(0)).reshape(3 * len(x), -1)


def test_spectrum_matches_scipy(record, tmp_path):
    path = write(tmp_path / "data.npz")
    found, classes = spectra_of(record(Spectrum(path))), groups(path)[:2]
    np.testing.assert_allclose(found["dct_variance"], [dct_variance(x) for x in classes], 1e-5)
    variances = {
        "dct": dct_variance,
        "pixels": lambda x: x.var(0).sum(0),
        "dft-complex": lambda x: scipy.fft.fftn(x, axes=AXES).var(0).sum(0),
    }
    for name, variance in variances.items():
        expected = np.mean([curve(variance(x)) for x in classes], 0)
        np.testing.assert_allclose(found[name], expected, atol=1e-6)


def test_principal_components_match_scikit_learn(record, tmp_path):
    path = write(tmp_path / "data.npz")
    found, expected = spectra_of(record(PrincipalComponents(path))), []
    for x, test in zip(groups(path), groups(path, "test"), strict=True):
        pca = PCA().fit(channels_as_rows(x))
        official = scipy.fft.dctn(x.mean(1), axes=(1, 2)).reshape(len(x), -1)
        joint = np.linalg.eigvalsh(np.cov(x.reshape(len(x), -1).T))
        expected.append(
            {
                "dct": curve(dct_variance(x)),
                "pca": curve(pca.explained_variance_),
                "dct_test": curve(dct_variance(test), np.argsort(-dct_variance(x).ravel())),
                "pca_test": curve(pca.transform(channels_as_rows(test)).var(0), np.arange(48)),
                "dct_official": curve(official.var(0)),
                "pca_official": curve(PCA().fit(official).explained_variance_),
                "pca_joint": curve(joint)[::3],
            }
        )
    first, second, pooled = expected
    for name in pooled:
        np.testing.assert_allclose(found[f"pooled.{name}"], pooled[name], atol=1e-6)
        mean = (first[name] + second[name]) / 2
        np.testing.assert_allclose(found[f"classes.{name}"], mean, atol=1e-6)
    np.testing.assert_allclose(found["gaps"][1], second["pca"] - second["dct"], atol=1e-6)
    overlap = found["axes"].flatten(1).numpy() @ pca.components_[:8].T
    np.testing.assert_allclose(abs(overlap), np.eye(8), atol=1e-5)

    rows = [channels_as_rows(x) for x in groups(path)[:2]]
    shared = PCA().fit(np.vstack([each / np.linalg.norm(each) for each in rows]))
    shares = [curve(shared.transform(each).var(0), np.arange(48)) for each in rows]
    np.testing.assert_allclose(found["classes.pca_shared"], np.mean(shares, 0), atol=1e-6)


@pytest.mark.parametrize("kind", [Spectrum, PrincipalComponents])
def test_a_description_rebuilds_the_experiment(kind):
    experiment = kind("mnist")
    assert from_spec({"kind": kind.kind, **experiment.arguments()}).name() == experiment.name()


@pytest.mark.parametrize("kind", [Spectrum, PrincipalComponents])
def test_a_class_without_variance_is_named(kind, record, tmp_path):
    with pytest.raises(FredlibError, match="class '1' has no variance in the training split"):
        record(kind(write(tmp_path / "data.npz", constant_class=True)))


def test_pca_refuses_large_examples(record, tmp_path):
    with pytest.raises(FredlibError, match="limited to examples of 4096 values"):
        record(PrincipalComponents(write(tmp_path / "data.npz", shape=(3, 40, 40))))
