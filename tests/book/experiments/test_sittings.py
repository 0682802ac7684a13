"""A record accounts for all the work behind it, however that was cut up."""

import json
import shutil

import pytest

import fredlib
from fredbook.experiments import Distillation, Record, Records, Trial
from fredbook.experiments.records import Workspace, runs_folder, work_folder
from fredbook.experiments.sittings import sitting
from fredlib.networks import training
from fredlib.runtime import checkpoint
from fredlib.runtime.hardware import Hardware

OPTIONS = {"loss": "dm", "steps": 2, "width": 32, "real_batch": 4}
RUN = Distillation("digits", **OPTIONS)
TRIAL = Trial(RUN, networks=3, epochs=4)

pytestmark = pytest.mark.usefixtures("book")


@pytest.fixture(scope="module")
def unbroken():
    small = fredlib.distill("digits", **OPTIONS)
    return fredlib.evaluate(small, "digits", networks=3, epochs=4).accuracies


@pytest.fixture
def epochs(monkeypatch):
    """Lists the epochs that were trained, and presses Ctrl-C once, during the ninth."""
    trained, epoch = [], training.Trainer.epoch

    def counted(self, *arguments):
        trained.append(arguments[1])
        if len(trained) == 9:
            raise KeyboardInterrupt
        epoch(self, *arguments)

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(training.Trainer, "epoch", counted)
    return trained


def test_a_resumed_record_lists_each_sitting_and_repeats_no_epoch(monkeypatch, epochs, unbroken):
    expected = list(unbroken)
    monkeypatch.setenv("FREDLIB_COMMIT", "first")
    with pytest.raises(KeyboardInterrupt):
        Records()(TRIAL)
    monkeypatch.setenv("FREDLIB_COMMIT", "second")
    record = Records()(TRIAL)
    assert record["accuracies"] == expected
    assert len(epochs) == 3 * 5 + 1  # only the cut one is trained twice
    assert [each["commit"] for each in record.sittings] == ["first", "second"]
    assert all(each["hardware"]["processor"] and each["versions"] for each in record.sittings)
    assert record.seconds == pytest.approx(sum(each["seconds"] for each in record.sittings))


def test_a_shelved_run_goes_on_where_the_runs_folder_is_gone(book, unbroken, epochs):
    records = Records(mode="publish")
    with pytest.raises(KeyboardInterrupt):
        records(TRIAL)
    records.shelve(TRIAL)
    shutil.rmtree(runs_folder())
    record = records(TRIAL)
    assert (record["accuracies"], len(record.sittings)) == (unbroken, 2)
    assert len(epochs) < 9 + 3 * 5 and not list(book.glob("unfinished/*/*"))


def test_another_process_takes_the_networks_that_are_free(unbroken):
    records = Records()
    records(RUN)
    work_folder(TRIAL).parent.mkdir()
    with Workspace(work_folder(TRIAL), records).part_lock(1):
        records.assist(TRIAL)
    parts = sorted(path.name for path in work_folder(TRIAL).glob("part-*"))
    assert parts == ["part-0.json", "part-2.json"]
    record = records(TRIAL)
    assert (record["accuracies"], len(record.sittings)) == (unbroken, 3)


def test_work_that_nobody_logged_is_unknown(unbroken):
    made = Records()(RUN)
    work_folder(TRIAL).mkdir(parents=True)
    part = {"set_checksum": made["set_checksum"], "score": [50, [50] * 10]}
    (work_folder(TRIAL) / "part-0.json").write_text(json.dumps(part))
    record = Records()(TRIAL)
    assert record["accuracies"] == [50, *unbroken[1:]]
    assert record.seconds is None and record.sittings[0]["hardware"] is None


@pytest.mark.parametrize(("resumed", "seconds"), [(False, 3.0), (True, None)])
def test_a_record_without_a_log_describes_only_its_last_sitting(tmp_path, resumed, seconds):
    record = Record(tmp_path, {}, {}, {"seconds": 3.0, "commit": "abc", "resumed": resumed})
    assert (record.seconds, len(record.sittings)) == (seconds, 1 + resumed)


def test_within_a_sitting_auto_is_the_device_that_it_logs(tmp_path, monkeypatch):
    monkeypatch.setenv("FREDLIB_DEVICE", "cuda:7")
    with sitting(tmp_path, "cpu"):
        assert Hardware().device == "cpu"
    assert Hardware().device == "cuda:7"
