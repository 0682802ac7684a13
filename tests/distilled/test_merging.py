import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import fredlib
from fredlib import FredlibError
from fredlib.cli import main

START = {"loss": "dm", "steps": 0, "width": 8}


def part(classes, form="pixels", data="digits", **options):
    return fredlib.distill(data, form, classes=classes, **START | options)


@settings(max_examples=6)
@given(order=st.permutations(range(4)), cut=st.integers(1, 3))
def test_merged_parts_hold_their_examples_in_the_sources_order(toy, tmp_path_factory, order, cut):
    data, path = toy(sizes=[9] * 4), tmp_path_factory.mktemp("merged") / "set"
    parts = [part(order[:cut], "packed", data), part(order[cut:], "frequency", data, k=32)]
    fredlib.merge(parts).save(path)
    whole = fredlib.load_distilled(path)
    x, y = whole.decode()
    assert whole.classes == data.classes and whole.numbers() == sum(p.numbers() for p in parts)
    for each in parts:
        own, labels = each.decode()
        for label, name in enumerate(each.classes):
            torch.testing.assert_close(x[y == data.classes.index(name)], own[labels == label])


def test_sets_of_other_scales_and_shared_classes_merge_and_merge_again(toy):
    bright = toy(seed=1)
    bright = fredlib.load_dataset([(3 * s.x + 2, s.y) for s in (bright.train, bright.test)])
    first, second = (fredlib.distill(data, "pixels", **START) for data in (toy(), bright))
    x, y = fredlib.merge([fredlib.merge([first, second]), first]).decode()
    assert y.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    torch.testing.assert_close(x[1::3], second.decode()[0])


def test_chosen_classes_hold_their_own_examples_and_are_tested_on_them_alone():
    data = fredlib.load_dataset("fashion-mnist-sample")
    small = part("bag, 1", data=data, ipc=3)
    assert small.classes == ("Trouser", "Bag")
    for image, label in zip(*small.decode(), strict=True):
        real = data.train.x[data.train.y == (1, 8)[label]] / 255
        assert (real - image).abs().amax((1, 2, 3)).min() < 1e-5
    found = fredlib.evaluate(small, data, network="linear", networks=1, epochs=20)
    assert len(found.class_accuracies[0]) == 2 and found.mean > 80


def test_chosen_classes_of_a_table_are_tested_on_their_held_out_rows(caplog):
    frame = pd.DataFrame({"kind": ["p", "q", "r"] * 30, "size": [0.0, 5.0, 9.0] * 30})
    frame["mass"] = 9 - frame["size"]
    small = fredlib.distill(frame, classes="p,r", label_column="kind", steps=0)
    for source in (frame, fredlib.load_dataset(frame, label_column="kind")):
        assert fredlib.evaluate(small, source, networks=1, epochs=30).mean == 100
    assert "is the test split" not in caplog.text
    swapped = frame[["mass", "kind", "size"]][:30]
    assert fredlib.evaluate(small, swapped, networks=1, epochs=30).mean == 100


def test_sources_that_share_only_a_name_keep_their_order_and_may_have_leaked(toy):
    x, y = toy().train.x.numpy(), toy().train.y.numpy()
    sources = (x, np.array(list("abc"))[y]), (x[1:], np.array(list("def"))[y[1:]])
    whole = fredlib.merge([fredlib.distill(source, steps=0) for source in sources])
    assert whole.classes == tuple("abcdef")
    later = fredlib.distill(sources[1], start_from=whole, steps=0)
    with pytest.raises(FredlibError, match="shares many examples"):
        fredlib.evaluate(later, sources[1], networks=1, epochs=1)


def test_a_file_of_frequencies_can_be_packed_into_a_size():
    small = fredlib.distill("digits", start_from=part(None, "frequency"), bytes="3k", steps=0)
    assert len(small.to_bytes()) <= 3000


def test_a_single_class_can_be_learnt():
    start, small = (fredlib.distill("digits", classes=[7], steps=n, width=8) for n in (0, 3))
    assert not torch.equal(start.decode()[0], small.decode()[0])


def test_a_merged_set_is_not_tested_on_its_own_training_rows(toy, caplog):
    source = toy().train.x.numpy(), toy().train.y.numpy()
    whole = fredlib.merge([part([0], data=source), part([1, 2], data=source)])
    fredlib.evaluate(whole, source, networks=1, epochs=1)
    assert "is the test split" not in caplog.text


def test_a_run_starts_from_a_file_with_its_settings_and_adds_classes():
    earlier = part([2, 3], "frequency", k=8, ipc=2, steps=2, real_batch=4)
    x, y = fredlib.distill("digits", classes=[1, 2, 3], start_from=earlier, **START).decode()
    torch.testing.assert_close(x[y > 0], earlier.decode()[0], atol=1e-5, rtol=0)
    assert len(x) == 48


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line in (
        "distill digits --classes 5,6 --bytes 2k --steps 0 --out a",
        "distill digits --classes 0 --steps 0 --out b",
        "distill digits --classes 5,6 --start-from a --steps 1 --width 8 --out c",
        "merge c b --out all",
        "export all all.npz",
    ):
        assert main(line.split()) == 0
    assert (tmp_path / "c").stat().st_size <= 2000
    assert np.load("all.npz")["classes"].tolist() == ["0", "5", "6"]
    assert main(["merge", "a", "b", "--out", "a", "--overwrite"]) == 2
    assert "also an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda toy: part("3,11"), "unknown class '11'"),
        (
            lambda toy: fredlib.evaluate(part([1]), "digits", backbone=torch.nn.Flatten()),
            "two classes",
        ),
        (lambda toy: part([]), "at least one class"),
        (lambda toy: fredlib.merge([part([1])]), "at least two"),
        (lambda toy: fredlib.merge([part([1]), part([1], size=4)]), "another shape"),
        (lambda toy: fredlib.merge([part([1]), part([1, 2], zca=True)]), "whitening"),
        (lambda toy: part([1, 2], start_from=part([3])), "shares no class"),
    ],
)
def test_refusals(toy, attempt, cause):
    with pytest.raises(FredlibError, match=cause):
        attempt(toy)
