"""The default for tables: its simulated models against scikit-learn's, and what it promises."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification, make_moons
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fredlib
from fredlib import FredlibError
from fredlib.losses.table import TableLoss, judge, students, teacher, trees
from fredlib.losses.table.levels import column_levels
from fredlib.problem.clusters import share_out

BRIEF = {"steps": 6, "warm_up": 3}


@pytest.fixture(autouse=True)
def hasty_teacher(monkeypatch):
    monkeypatch.setattr(teacher, "GP_STEPS", 2)
    monkeypatch.setattr(teacher, "TREES", 5)


def patients(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 90, rows),
            "smoker": rng.random(rows) < 0.3,
            "ward": rng.choice(["east", "north", "west"], rows),
            "bill": np.where(rng.random(rows) < 0.4, 0, rng.lognormal(5, 1, rows).round(2)),
            "pulse": rng.normal(70, 9, rows),
        }
    )
    risk = table.age / 30 + 2 * table.smoker + rng.normal(size=rows)
    return table.assign(outcome=np.where(risk > 3, "ill", "well"))


def all_of(table):
    """A source none of whose rows is held out."""
    return table, table


def assert_no_near_copy(small, table):
    """By SciPy, on standardised numbers and 0/1 categories."""
    both = pd.concat([table, small.to_frame()]).iloc[:, :-1]
    features = pd.get_dummies(both).astype(float)
    numbers = [name for name in both if name in features]
    features[numbers] /= features[numbers][: len(table)].std(ddof=0)
    real, ours = np.split(features.to_numpy(), [len(table)])
    among_real = cdist(real, real)
    radius = np.where(among_real > 0, among_real, np.inf).min(1) / 2
    assert (cdist(ours, real) > radius * 0.999).all()


@pytest.mark.parametrize("width", [3, 30])
def test_the_smooth_models_are_scikit_learns(width):
    rng = np.random.default_rng(width)
    z, y, x = rng.normal(2, 3, (12, width)), rng.normal(size=(12, 1)), rng.normal(size=(9, width))
    z[:, 0] = 1  # a constant column
    rows, labels, queries = (torch.tensor(each).float() for each in (z, y, x))
    scaled_rows, scaled_queries = students.standardised(rows, queries, 0)
    for ours, model in [
        (students.ridge(scaled_rows, labels, scaled_queries, 1.0), Ridge()),
        (students.neighbours(scaled_rows, labels, scaled_queries), KNeighborsRegressor()),
    ]:
        theirs = make_pipeline(StandardScaler(), model).fit(z, y).predict(x)
        np.testing.assert_allclose(ours.ravel(), theirs.ravel(), atol=1e-4)
    gp = GaussianProcessRegressor(RBF(10.0), alpha=students.GP_NOISE, optimizer=None)
    theirs = gp.fit(z, y - y.mean()).predict(x) + y.mean()
    ours = students.gp_mean(rows / 10, labels, queries / 10)
    np.testing.assert_allclose(ours.ravel(), theirs.ravel(), atol=1e-4)


def yes_or_no_rows(seed):
    """Enough rows that no two splits are equally good. Each feature is its own one split."""
    rng = np.random.default_rng(seed)
    x = (rng.random((600, 6)) < 0.5).astype(np.float32)
    target = x @ rng.normal(size=6) + x[:, 0] * x[:, 1] + rng.normal(size=600)
    return x, target, trees.with_idle_split(torch.tensor(x)[None], torch.tensor(x))


@pytest.mark.parametrize("is_regression", [False, True])
def test_simulated_boosting_is_scikit_learns(is_regression):
    x, target, sides = yes_or_no_rows(0)
    y = target if is_regression else (target > np.median(target)).astype(float)
    labels = torch.tensor(y).float().view(1, -1, 1)
    ours = trees.boosting(sides, labels, is_regression, (3, 0.5), torch.Generator().manual_seed(0))
    kind = GradientBoostingRegressor if is_regression else GradientBoostingClassifier
    model = kind(n_estimators=3, learning_rate=0.5, random_state=0).fit(x, y)
    theirs = model.predict(x) if is_regression else model.decision_function(x)
    np.testing.assert_allclose(ours.ravel(), theirs, atol=1e-3)


def test_a_simulated_tree_splits_by_gini():
    x, target, sides = yes_or_no_rows(1)
    y = np.digitize(target, np.quantile(target, [0.3, 0.7]))
    counts = np.random.default_rng(0).poisson(1, len(x))
    one_hot = torch.eye(3)[y].T[None, None]
    weights = torch.tensor(counts).float()[None, None]
    grown = trees.grow(sides.rows, one_hot, weights, [torch.ones(())] * 3)
    theirs = DecisionTreeClassifier(max_depth=3).fit(x, y, counts).apply(x)
    ours = grown.query_leaves(sides.queries).ravel().numpy()
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()


def test_a_simulated_forest_learns_a_rule_that_its_trees_can_hold():
    x, _, sides = yes_or_no_rows(2)
    labels = torch.tensor(x[:, 0] * x[:, 3]).view(1, -1, 1)
    found = trees.forest(sides, labels, torch.arange(6), 6, (4, 3), torch.Generator())
    torch.testing.assert_close(found, labels)


def test_expected_auc_is_the_roc_auc_for_sure_labels():
    rng = np.random.default_rng(0)
    y = rng.random((200, 2)) < [0.2, 0.5]
    predictions = rng.normal(size=(200, 2)) + y
    ours = judge.expected_auc(torch.tensor(predictions).float(), torch.tensor(y).float())
    assert float(ours) == pytest.approx(roc_auc_score(y, predictions), abs=1e-3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(-20, 500) | st.just(0), min_size=1, max_size=200), st.integers(0, 2))
def test_levels_keep_a_columns_range_and_decimals(whole, decimals):
    values = (np.array(whole) / 10**decimals).astype(np.float32)
    levels = column_levels(values, 10).astype(np.float32)
    assert len(levels) and (np.diff(levels) > 0).all()
    assert values.min() <= levels[0] and levels[-1] <= values.max()
    assert (levels == levels.astype(float).round(decimals).astype(np.float32)).all()


def test_an_outliers_value_is_no_level():
    values = np.array([*range(100), 10**6], np.float32)
    assert column_levels(values, 24).max() < 10**6


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=8), st.data())
def test_classes_share_the_rows_equally_as_far_as_they_can(sizes, data):
    points = data.draw(st.integers(len(sizes), sum(sizes)))
    counts = share_out(points, sizes)
    assert sum(counts) == points
    for count, size in zip(counts, sizes, strict=True):
        assert 1 <= count <= size
        assert count == size or count >= max(counts) - 1


@pytest.mark.parametrize("options", [{"steps": 0}, BRIEF])
@pytest.mark.parametrize("label", ["outcome", "bill"])
def test_every_row_could_have_been_in_the_table_and_none_was(label, options, tmp_path):
    table = patients()
    table[label] = table.pop(label)
    small = fredlib.distill(all_of(table), regression=label == "bill", **options)
    small.save(tmp_path / "small.safetensors")
    rows = fredlib.load_distilled(tmp_path / "small.safetensors").to_frame()
    assert len(rows) == 50 and rows.dtypes.equals(table.dtypes)
    for name in ("age", "bill", "pulse"):
        assert rows[name].between(table[name].min(), table[name].max()).all()
    assert (rows.bill == rows.bill.round(2)).all() and (rows.bill == 0).any()
    assert_no_near_copy(small, table)

    small.export(tmp_path / "small.csv")
    exported = pd.get_dummies(pd.read_csv(tmp_path / "small.csv").drop(columns=label))
    scored = small.decode()[0]
    for name, feature in {"age": 0, "smoker": 1, "ward_east": 2}.items():
        assert exported[name].tolist() == scored[:, feature].tolist()


def test_rows_of_a_crowded_table_move_off_the_real_ones():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 4, (200, 4)), columns=list("abcd"))
    table["y"] = table.a > 1
    copies = fredlib.distill(all_of(table), allow_copies=True, **BRIEF).to_frame()
    assert len(copies.merge(table, on=list("abcd")))
    assert_no_near_copy(fredlib.distill(all_of(table), **BRIEF), table)


def test_if_every_possible_row_is_real_only_those_of_a_crowd_are_kept():
    every = pd.DataFrame([(a, b, a) for a in (0, 1) for b in (0, 1)], columns=["a", "b", "y"])
    crowds = every.iloc[[0] * 20 + [1] * 20 + [2] * 20 + [3] * 3]
    rows = fredlib.distill(all_of(crowds), points=8, **BRIEF).to_frame()
    assert not (rows.a & rows.b).any()
    with pytest.raises(FredlibError, match="allow_copies"):
        fredlib.distill(all_of(pd.concat([every] * 3)), **BRIEF)


@pytest.mark.parametrize("rare", [1, 2, 3])
def test_a_tiny_class_is_hidden_or_refused(rare):
    table = patients()
    table.loc[: rare - 1, "outcome"] = "rare"
    if rare < 3:
        with pytest.raises(FredlibError, match="allow_copies"):
            fredlib.distill(all_of(table), steps=0)
    small = fredlib.distill(all_of(table), steps=0, allow_copies=rare < 3)
    assert (small.to_frame().outcome == "rare").sum() == rare
    if rare == 3:
        assert_no_near_copy(small, table)


def test_a_rare_class_is_recognised():
    x, y = make_classification(3000, 6, weights=[0.96], flip_y=0, class_sep=1.5, random_state=0)
    small = fredlib.distill((x, y), steps=40, warm_up=30)
    assert small.decode()[1].bincount().tolist() == [25, 25]
    score = fredlib.evaluate(small, (x, y), model="forest", networks=1)
    assert min(score.class_accuracies[0]) > 80


def test_the_edits_are_what_serves_boosting():
    x, y = make_moons(1500, noise=0.25, random_state=0)
    x = np.hstack([x, np.random.default_rng(0).normal(size=(1500, 3))])
    aucs = []
    for warm_up in (90, 40):
        small = fredlib.distill((x, y), points=20, steps=90, warm_up=warm_up)
        aucs += fredlib.evaluate(small, (x, y), model="boosting", networks=1).aucs
    assert aucs[1] > max(aucs[0] + 1, 92)


def test_many_classes_get_ten_rows_each():
    x, y = make_classification(600, 8, n_informative=6, n_classes=7, random_state=0)
    assert fredlib.distill((x, y), **BRIEF).decode()[1].bincount().tolist() == [10] * 7


@pytest.mark.parametrize("regression", [False, True])
def test_a_resumed_run_ends_as_an_unbroken_one(regression, tmp_path):
    options = BRIEF | {"regression": regression, "label_column": "age" if regression else -1}
    whole = fredlib.distill(patients(), **options)
    fredlib.distill(patients(), until=4, checkpoint=tmp_path / "run", **options)
    resumed = fredlib.distill(patients(), checkpoint=tmp_path / "run", **options)
    assert resumed.checksum == whole.checksum
    assert (
        fredlib.distill(patients(), seed=1, **options)
        .to_frame()
        .ne(whole.to_frame())
        .any(axis=None)
    )
    continued = fredlib.distill(patients(), start_from=whole, steps=0)
    pd.testing.assert_frame_equal(continued.to_frame(), whole.to_frame())


def test_merged_rows_stay_exact():
    parts = [fredlib.distill(patients(seed=seed), steps=0) for seed in (0, 1)]
    bills = [part.to_frame().bill for part in parts]
    assert sorted(fredlib.merge(parts).to_frame().bill) == sorted(pd.concat(bills))


def test_minutes_leave_time_for_edits():
    small = fredlib.distill(patients(), minutes=1e-6, warm_up=5)
    assert small.settings["steps"] == 6


@pytest.mark.parametrize(
    ("options", "loss", "rows"),
    [
        ({"ipc": 1}, "table", 2),
        ({"points": 7}, "table", 7),
        ({"loss": "dm"}, "dm", 2),
        ({"init": "random", "ipc": 3}, "dm", 6),
        ({"loss": "elbo", "regression": True, "label_column": "age"}, "elbo", 50),
    ],
)
def test_the_options_choose_the_method_and_the_rows(options, loss, rows):
    small = fredlib.distill(patients(), steps=0, **options)
    assert (small.settings["loss"], len(small.to_frame())) == (loss, rows)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"points": 1}, "each of 2 classes"),
        ({"points": 999}, "more than the 240"),
        ({"points": 4, "ipc": 2}, "not both"),
        ({"zca": True}, "zca"),
        ({"loss": "dm", "parameterization": "rows"}, "only the table loss"),
        ({"loss": "table", "init": "herding"}, "k-means"),
    ],
)
def test_what_cannot_work_is_refused(options, cause):
    with pytest.raises(FredlibError, match=cause):
        fredlib.distill(patients(), steps=0, **options)


def test_images_are_refused():
    with pytest.raises(FredlibError, match="for tables"):
        fredlib.distill("digits", loss="table", steps=0)


def test_rows_that_crowds_share_are_not_moved_at_the_cost_of_the_task():
    table = pd.DataFrame({"a": [0.0, 9.0] * 30, "b": [9.0, 0.0] * 30, "y": ["p", "q"] * 30})
    small = fredlib.distill(all_of(table), steps=0)
    for model in ("linear", "forest"):
        assert fredlib.evaluate(small, all_of(table), model=model, networks=1).mean == 100


def test_the_results_are_those_of_this_revision():
    """Records depend on them. If they change on purpose, raise the revision and this pin."""
    small = fredlib.distill(patients(), steps=1)
    assert (TableLoss.revision, small.losses[0]) == pytest.approx((1, 0.7203), rel=0.01)


def test_a_wide_table_starts_from_no_real_row():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 300))).add_prefix("x")
    table["y"] = np.arange(60) % 2
    assert_no_near_copy(fredlib.distill(all_of(table), points=30, steps=0), table)


def test_a_table_that_hardly_varies_is_refused():
    x = np.zeros((100, 2))
    x[:3] = np.arange(6).reshape(3, 2)
    with pytest.raises(FredlibError, match="too uniform"):
        fredlib.distill((x[2:], np.arange(98) % 2), steps=0)


@pytest.mark.parametrize("label", ["outcome", "pulse"])
def test_the_files_scales_give_no_lone_value_away(label):
    table = patients().assign(dose=0.0)
    table.loc[7, ["dose", "pulse"]] = 123.0, 1e6
    options = {"label_column": label, "regression": label == "pulse", "steps": 0}
    small = fredlib.distill(all_of(table), **options)
    mean, std = small.parameterization.stored["scale"]
    assert torch.equal(mean, small.normalisation.mean) and torch.equal(std, small.normalisation.std)
    assert (mean[-1], std[-1]) == (0, 1)  # those of a constant column
    pulse = small.fit.target_scale if label == "pulse" else (float(mean[-2]), float(std[-2]))
    assert pulse == pytest.approx((70, 9), abs=2)
