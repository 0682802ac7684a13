"""Distilled tables in scikit-learn's models, in their report, and in imbalanced-learn."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from imblearn.pipeline import make_pipeline as make_imbalanced_pipeline
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import fredlib
from fredlib import FredlibError
from fredlib.evaluation.comparison import MOST_UPDATES, other_models
from fredlib.evaluation.leads import Outcome
from fredlib.evaluation.table_report import Result
from fredlib.evaluation.table_rivals import k_means_rows, rounded_k_means_rows


def shop(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "price": rng.lognormal(3, 0.5, rows).round(2),
            "shelf": rng.choice(["high", "low", "middle"], rows),
            "stock": rng.integers(0, 40, rows),
        }
    )
    appeal = 2 * (table.shelf == "middle") - table.price / 10 + rng.normal(size=rows)
    return table.assign(sold=np.where(appeal > -0.5, "yes", "no"))


TRAIN, TEST = shop(400, 0), shop(300, 1)


@pytest.fixture(scope="module")
def small():
    return fredlib.distill((TRAIN, TEST), steps=30, warm_up=28)


def by_columns(model):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["shelf"]), remainder=StandardScaler()
    )
    return make_pipeline(columns, model)


@pytest.mark.parametrize("model", ["linear", by_columns(LogisticRegression()), LinearSVC()])
def test_evaluate_gives_what_a_user_gets_from_the_exported_file(model, small, tmp_path):
    small.export(tmp_path / "small.csv")
    rows, test = pd.read_csv(tmp_path / "small.csv"), TEST.copy()
    y, y_test = rows.pop("sold"), test.pop("sold")
    own = make_pipeline(StandardScaler(), LogisticRegression()) if model == "linear" else model
    if model == "linear" or isinstance(model, LinearSVC):
        rows, test = pd.get_dummies(rows), pd.get_dummies(test)
    own = clone(own).fit(rows, y)
    found = fredlib.evaluate(small, TEST, model=model, networks=1)
    assert found.mean == pytest.approx(100 * own.score(test, y_test))
    auc = roc_auc_score(y_test, own.decision_function(test))
    assert found.aucs == pytest.approx([100 * auc], abs=0.01)
    assert "ROC AUC" in str(found)
    assert not hasattr(model, "classes_")  # the caller's estimator stays unfitted


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": LinearRegression()}, "need a classifier"),
        ({"model": "forest", "epochs": 3}, "applies to networks"),
        ({"model": "forrest"}, "forest"),
        ({"model": LogisticRegression(C=-1)}, "LogisticRegression failed"),
    ],
)
def test_a_model_that_cannot_work_is_refused(options, cause, small):
    with pytest.raises(FredlibError, match=cause):
        fredlib.evaluate(small, TEST, **options)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_result_has_scikit_learns_score_and_the_bootstraps_spread(classes):
    rng = np.random.default_rng(classes)
    if classes:
        y = rng.integers(classes, size=300)
        outputs = (np.eye(classes)[y] + rng.normal(size=(300, classes))).round()  # with ties
    else:
        y = rng.normal(size=300)
        outputs = y + rng.normal(0, 0.6, 300)

    def result(rows):
        return Result.of(torch.tensor(outputs[rows]), torch.tensor(y[rows]))

    found = result(np.arange(300))
    wanted = roc_auc_score(np.eye(classes)[y], outputs) if classes else r2_score(y, outputs)
    assert found.score == pytest.approx(100 * wanted)
    resampled = [result(rng.integers(300, size=300)).score for _ in range(300)]
    assert found.influences.std() / 300**0.5 == pytest.approx(np.std(resampled), rel=0.15)


def test_one_centre_is_its_class_mean():
    data = fredlib.load_dataset((TRAIN, TEST))
    means = torch.stack([data.train.x[data.train.y == label].mean(0) for label in (0, 1)])
    torch.testing.assert_close(k_means_rows(data, [1, 1], 0).x, means, atol=1e-3, rtol=1e-4)
    rounded = rounded_k_means_rows(data, [1, 1], 0).x
    assert rounded[1, 1:].tolist() == [0, 0, 1, round(TRAIN.stock[TRAIN.sold == "yes"].mean())]


def test_a_tables_report_has_trees_k_means_and_the_callers_model(small):
    report = fredlib.compare(small, (TRAIN, TEST), model=LinearSVC(), protocol="quick")
    assert report.table.models == ["linear", "neighbours", "forest", "boosting", "LinearSVC"]
    assert report.table.sizes == {
        "distilled": 50,
        "k-means": 50,
        "random rows": 50,
        "all rows": 400,
    }
    alone = fredlib.evaluate(small, TEST, model="forest", networks=4)
    assert report.table.scores()["forest"] == pytest.approx(np.mean(alone.aucs))
    assert "Against k-means" in str(report)


def test_the_reports_linear_network_learns_a_table_of_few_columns():
    x = np.random.default_rng(0).normal(size=(300, 2)).astype("float32")
    data = fredlib.load_dataset((x, (x[:, 0] > 0).astype(int)))
    rows = fredlib.distill(data, "pixels", "dm", ipc=25, steps=0)
    options = other_models(rows, MOST_UPDATES)["linear"]
    assert min(fredlib.evaluate(rows, data, networks=6, **options).accuracies) > 85


def test_a_regression_on_noise_wins_nothing():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=list("abcd"))
    small = fredlib.distill(noise, regression=True, steps=20)
    report = fredlib.compare(small, noise, protocol="quick")
    assert report.measure == "R²"
    assert Outcome.WIN not in (report.outcome("k-means"), report.outcome("random rows"))
    assert report.gap_closed() is None


def test_the_sampler_works_in_a_pipeline_and_keeps_the_types():
    x = TRAIN.drop(columns="sold").astype({"shelf": "category", "stock": "int16"})
    sampler = fredlib.TableSampler(points=20, options={"steps": 20})
    rows, labels = sampler.fit_resample(x, TRAIN.sold)
    assert rows.dtypes.equals(x.dtypes) and labels.name == "sold"
    assert labels.value_counts().to_dict() == {"no": 10, "yes": 10}
    columns, model = by_columns(LogisticRegression())
    pipeline = clone(make_imbalanced_pipeline(sampler, columns, model)).fit(x, TRAIN.sold)
    assert pipeline[1].named_transformers_["remainder"].n_samples_seen_ == 20
    assert roc_auc_score(TEST.sold, pipeline.decision_function(TEST.drop(columns="sold"))) > 0.85


def test_the_sampler_takes_arrays_and_a_regression():
    x = TRAIN[["stock", "price"]].to_numpy()
    sampler = fredlib.TableSampler(10, regression=True, options={"steps": 0})
    rows, targets = sampler.fit_resample(x, x @ [1, 2])
    assert rows.shape == (10, 2) and np.corrcoef(rows @ [1, 2], targets)[0, 1] > 0.9


def test_the_sampler_refuses_a_column_that_it_would_lose():
    x = TRAIN[["price"]].assign(note=[f"note {n}" for n in range(400)])
    with pytest.raises(FredlibError, match="note"):
        fredlib.TableSampler().fit_resample(x, TRAIN.sold)


def test_the_guides_examples_run():
    page = Path(__file__).parents[2] / "book" / "guide" / "tables.md"
    examples = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert len(examples) == 2
    for source in examples:
        exec(source, {})
