import shlex

import numpy as np
import pytest

import fredlib
from fredbook.experiments import Distillation, Records, Trial, distilled_set, from_spec, trials
from fredlib import FredlibError
from fredlib.cli import main
from fredlib.losses import LOSSES

OPTIONS = {"loss": "dm", "steps": 2, "width": 32, "real_batch": 4}
RUN = Distillation("digits", **OPTIONS)
TRIAL = Trial(RUN, networks=2, epochs=1)

pytestmark = pytest.mark.usefixtures("book")


def test_a_record_holds_what_the_library_computes(book):
    record = Records()
    trial, small = record(TRIAL), fredlib.distill("digits", **OPTIONS)
    assert trial["accuracies"] == fredlib.evaluate(small, "digits", networks=2, epochs=1).accuracies
    assert trial["set_checksum"] == distilled_set(record(RUN)).checksum == small.checksum
    assert trial.provenance["data_checksums"] == {"digits": fredlib.load_dataset("digits").checksum}
    assert not book.exists()


def test_published_records_are_read_back_unless_rerun_or_quick(book, monkeypatch):
    published = Records(mode="publish")(TRIAL)
    assert book in published.path.parents
    monkeypatch.setattr(trials, "distill", lambda *_, **__: pytest.fail("computed"))
    assert Records(mode="require")(TRIAL) == published
    for records in (Records(rerun=True), Records("quick", mode="require")):
        with pytest.raises(pytest.fail.Exception, match="computed"):
            records(TRIAL)


def test_a_missing_record_gives_a_command_that_makes_it():
    Records(mode="publish")(RUN)
    Records()(TRIAL)  # a reader's own run is not the book's record
    with pytest.raises(FredlibError, match="no record trial/digits") as refused:
        Records(mode="require")(TRIAL)
    program, *arguments = shlex.split(str(refused.value).splitlines()[-1])
    assert (program, main(arguments)) == ("fredlib", 0)
    assert len(Records(mode="require")(TRIAL)["accuracies"]) == 2


@pytest.mark.parametrize("mode", ["local", "publish"])
def test_a_set_that_the_book_does_not_ship_is_made_again(book, caplog, mode):
    published = Records(mode="publish")(RUN)
    published.file(".safetensors").unlink()
    before = {path: path.read_bytes() for path in book.glob("distillation/*")}
    with pytest.raises(FredlibError, match=r"does not ship its \.safetensors"):
        distilled_set(Records(mode="require")(RUN))
    assert Records(mode=mode)(TRIAL)["set_checksum"] == published["set_checksum"]
    assert distilled_set(Records()(RUN)).checksum == published["set_checksum"]
    assert caplog.text.count("is made again") == 1
    assert {path: path.read_bytes() for path in book.glob("distillation/*")} == before


def test_the_key_is_the_resolved_settings_and_the_revision(monkeypatch):
    name = TRIAL.name()
    spelt_out = Distillation("digits", **OPTIONS | {"steps": 2.0, "ipc": 1, "seed": 0})
    assert Trial(spelt_out, networks=2, epochs=1).name() == from_spec(TRIAL.spec()).name() == name
    assert Trial(Distillation("digits", **OPTIONS, seed=1), networks=2, epochs=1).name() != name
    monkeypatch.setattr(LOSSES["dm"], "revision", 99)
    assert TRIAL.name() != name


def test_a_users_file_is_keyed_by_its_content(tmp_path):
    names = set()
    for value in (0, 1):
        np.savez(tmp_path / "mine.npz", x=np.full((8, 6, 6), value), y=np.arange(8) % 2)
        names.add(Distillation(tmp_path / "mine.npz").name())
    assert len(names) == 2


def test_baselines_share_the_budget_and_the_schedule():
    run = Distillation("digits", ipc=2, k=8, loss="dc", steps=7, lr=3, width=32, seed=4)
    same = {"loss": "dm", "ipc": 2, "width": 32, "seed": 4}
    pixels = {"parameterization": "pixels", **same}
    assert run.untrained().name() == Distillation("digits", k=8, steps=0, **same).name()
    assert (
        run.as_pixels().name() == Distillation("digits", steps=7, **pixels | {"loss": "dc"}).name()
    )
    herded = Distillation("digits", init="herding", steps=0, **pixels)
    assert run.coreset("herding").name() == herded.name()
