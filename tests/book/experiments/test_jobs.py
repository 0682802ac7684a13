"""`fredlib run` on this machine, and what it asks of Slurm."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import fredlib
from fredbook.experiments import (
    Distillation,
    Records,
    Trial,
    costs,
    distilled_set,
    jobs,
    local,
    slurm,
)
from fredbook.experiments.paper_tables import paper_tables
from fredbook.experiments.queue import read_list, work_through
from fredlib.cli import main
from fredlib.distillation.presets import presets
from fredlib.networks.fast import winograd

OPTIONS = {"loss": "dm", "steps": 2, "width": 32, "real_batch": 4}
RUN = Distillation("digits", **OPTIONS)
TRIAL = Trial(RUN, networks=2, epochs=1)


@pytest.fixture(autouse=True)
def known_rate(book, monkeypatch):
    monkeypatch.setattr("fredbook.run.training_rate", lambda device: 1e11)


def listed(*experiments):
    return json.dumps([experiment.spec() for experiment in experiments])


def test_a_failure_is_reported_and_the_rest_are_archived(tmp_path, capsys):
    (tmp_path / "list.json").write_text(listed(Distillation("digits", k=999), TRIAL))
    archive = tmp_path / "all.zip"
    assert main(["run", str(tmp_path / "list.json"), "--archive", str(archive), "--workers=2"]) == 1
    printed = capsys.readouterr().out
    assert printed.startswith("Experiments: 2, of which 0 recorded. Jobs to run: 3.\nEstimated")
    assert "1 finished, 1 failed, 0 to go" in printed
    assert "k=999 is more than the 64 coefficients" in printed
    zipfile.ZipFile(archive).extractall(tmp_path / "results")
    record = Records(mode="require")
    assert record(TRIAL)["set_checksum"] == distilled_set(record(RUN)).checksum


def test_one_process_runs_job_after_job_and_is_replaced_when_it_dies(monkeypatch):
    begin, processes = local.Worker.begin, []

    def watched(worker, *job):
        begin(worker, *job)
        processes.append(worker.process)
        if len(processes) == 1:
            worker.process.kill()

    monkeypatch.setattr(local.Worker, "begin", watched)
    runs = [Distillation("digits", **OPTIONS, seed=seed) for seed in range(3)]
    outcome = work_through(runs, Records(), minutes=None)
    assert str(outcome) == "2 finished, 1 failed, 0 to go"
    assert outcome.reasons[runs[0].name()].startswith("it was killed")
    assert processes[0] is not processes[1] is processes[2]
    assert all(process.poll() is not None for process in processes)
    last = fredlib.distill("digits", **OPTIONS, seed=2)
    torch.testing.assert_close(distilled_set(Records().find(runs[2])).decode(), last.decode())


def test_by_default_each_gpu_gets_one_worker(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 12)
    assert local.shares("cuda", None) == [("cuda:0", 4), ("cuda:1", 4), ("cuda:2", 4)]
    assert local.shares("cuda:1", None) == [("cuda:1", 12)]
    assert local.shares("cpu", None) == [("cpu", 12)]


def test_a_set_that_must_be_made_again_is_announced(capsys):
    Records(mode="publish")(RUN).file(".safetensors").unlink()
    assert main(["run", listed(TRIAL), "--dry-run"]) == 0
    assert "made again: 1." in capsys.readouterr().out


def test_a_job_does_not_repeat_what_it_needs():
    with pytest.raises(fredlib.FredlibError, match="needs distillation/digits"):
        jobs.Task(TRIAL.spec(), "local", None)()


def test_a_queue_stops_when_its_time_is_up():
    endless = read_list(listed(Distillation("digits", steps=10**6), RUN))
    assert str(work_through(endless, Records(), minutes=0.01)) == "0 finished, 0 failed, 2 to go"


def test_two_workers_with_one_experiment_compute_it_once(tmp_path):
    script = f"""
import os, pathlib, time
from fredbook.experiments import Distillation, Records
class Slow(Distillation):
    def run(self, workspace):
        print("computed")
        time.sleep(1)
        return super().run(workspace)
pathlib.Path(f"{{os.getpid()}}.ready").touch()
while len(list(pathlib.Path().glob("*.ready"))) < 2:
    time.sleep(0.01)
print(Records()(Slow("digits", **{OPTIONS}))["set_checksum"])
"""
    workers = [
        subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    printed = b"".join(worker.communicate(timeout=300)[0] for worker in workers).decode().split()
    checksum = distilled_set(Records().find(RUN)).checksum
    assert sorted(printed) == sorted(["computed", checksum, checksum])


@pytest.fixture
def chapter(tmp_path):
    cells = [
        "profile = 'laptop'\nsteps = 1",
        "from fredbook.experiments import Distillation, Records\nrecord = Records(profile)",
        "made = [record(Distillation('digits', steps=steps, width=w)) for w in (8, 16)]",
        "later = record(Distillation('digits', steps=0, ipc=made[0]['examples'] // 10))",
        "record(Distillation('digits', steps=0, seed=record.profile.pick(1, 2, 3)))['bytes']",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.cells[0].metadata["tags"] = ["parameters"]
    notebook.metadata["kernelspec"] = {"name": "python3", "language": "python", "display_name": ""}
    nbformat.write(notebook, tmp_path / "chapter.ipynb")
    return str(tmp_path / "chapter.ipynb")


def test_a_chapter_is_expanded_without_computing_and_again_once_it_has_results(chapter, capsys):
    record, command = Records(), ["run", chapter, "--profile=paper", "-p", "steps", "0"]
    record(Distillation("digits", steps=0, width=16))
    record(Distillation("digits", steps=0, seed=3))
    assert main([*command, "--dry-run"]) == 0
    first, printed = Distillation("digits", steps=0, width=8), capsys.readouterr().out.splitlines()
    assert printed[0] == "Experiments: 3, of which 2 recorded. Jobs to run: 1."
    assert printed[-1] == first.name() and not record.find(first)
    assert main(command) == 0
    assert capsys.readouterr().out.endswith("4 finished, 0 failed, 0 to go\n")
    assert record.find(Distillation("digits", steps=0, ipc=record(first)["examples"] // 10))


def test_a_broken_chapter_is_an_error(chapter, capsys):
    assert main(["run", chapter, "-p", "profile", "huge"]) == 2
    assert "unknown profile 'huge'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fred-tabel-1"], "did you mean 'fred-table-1'"),
        (["fred-table-1", "--profile=paper"], "are for chapters"),
        (["fred-table-1", "--workers=0"], "at least 1"),
        (["fred-table-1", "--slurm", "time=1:30"], "at least 3 minutes"),
        (["fred-table-1", "--slurm", "array=0-3"], "cannot be combined"),
        (["fred-table-1", "--slurm", "clusters=a,b"], "one of Slurm's clusters"),
        (["fred-table-1", "--slurm", "comment=a\nb"], "looks like partition=gpu"),
        (["missing.ipynb"], "cannot read"),
    ],
)
def test_refusals(arguments, message, capsys):
    assert main(["run", *arguments, "--dry-run"]) == 2
    assert message in capsys.readouterr().err


def test_slurm_gets_an_array_of_sets_and_then_one_of_scores(tmp_path, monkeypatch, capsys):
    """These stand-ins for Slurm's commands keep the scripts, and run nothing."""
    scripts = {
        "srun": "",
        "squeue": "",
        "sbatch": 'cat "$1" >> "$0.log"; echo job $(wc -c < "$0.log")',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    options = ["--device=cuda", "--workers=5", "--slurm", "gres=gpu:1", "time=30"]
    assert main(["run", "fred-table-6", *options]) == 1
    assert "0 finished, 36 failed" in capsys.readouterr().out
    _, sets, scores = (tmp_path / "sbatch.log").read_text().split("#!/bin/bash")
    assert "--array=0-8%5" in sets and "--dependency" not in sets
    assert "--array=0-35%5" in scores
    assert f"--dependency=afterany:{len('#!/bin/bash' + sets)}\n" in scores
    assert all(line in sets for line in ("--gres=gpu:1\n", "--time=30\n", "--signal=USR2@"))
    assert slurm.RequeuedTask(RUN.spec(), "local", None).checkpoint().function.spec == RUN.spec()


@pytest.mark.parametrize(
    ("limit", "minutes"),
    [("90", 90), ("4:01", 5), ("4:00:00", 240), ("1-2", 1560), ("1-0:30", 1470), ("0-1:2:3", 63)],
)
def test_slurms_forms_of_time(limit, minutes):
    assert slurm.read_slurm_options([f"time={limit}"])["time"] == minutes


def test_slurms_options_reach_every_command_and_this_jobs_variables_none(tmp_path, monkeypatch):
    answers = {"srun": "", "scancel": "", "squeue": "echo CLUSTER: far; echo 7"}
    answers["sbatch"] = 'cat "$1" >> "$0.log"; echo Submitted batch job 7 on cluster far'
    for name, answer in answers.items():
        script = f'#!/bin/sh\necho "$@" > "$0.arguments"; env > "$0.env"\n{answer}\n'
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    hidden = ["SLURM_JOB_ID", "SLURM_MEM_PER_NODE", "SBATCH_TIMELIMIT", "SQUEUE_STATES"]
    kept = ["SLURM_CONF", "SBATCH_ACCOUNT"]
    for name in hidden + kept:
        monkeypatch.setenv(name, "1")
    given = "clusters=far dependency=afterok:5 job-name=mine cpus-per-task=8"
    slurm.run_on_slurm([RUN, TRIAL], Records(), 0, None, slurm.read_slurm_options(given.split()))
    _, first, second = (tmp_path / "sbatch.log").read_text().split("#!/bin/bash")
    assert "--dependency=afterok:5\n" in first and first.count("--job-name") == 1
    assert "--dependency=afterany:7,afterok:5\n" in second and "--job-name=mine\n" in second
    assert "--cpus-per-task=8" in first.split("srun")[-1]
    assert (tmp_path / "scancel.arguments").read_text() == "--clusters=far 7\n"
    assert "--clusters=far" in (tmp_path / "squeue.arguments").read_text()
    for command in ("sbatch", "squeue"):
        lines = (tmp_path / f"{command}.env").read_text().splitlines()
        assert [name for name in hidden + kept if f"{name}=1" in lines] == kept
    assert all(os.environ[name] == "1" for name in hidden)


def test_every_table_has_an_estimate_without_its_data():
    tables = paper_tables()
    assert len(tables["fred-table-9"].experiments()) == len(presets())
    for table in tables.values():
        cost = costs.estimate(Records().to_do(table.experiments()))
        assert cost.flop > 0 and cost.unknown == 0
    assert not Path(os.environ["FREDLIB_DATA"]).exists()


@pytest.mark.parametrize("loss", ["dm", "dc", "tm", "bptt", "gp", "compact", "frepo", None])
def test_an_estimate_is_near_the_arithmetic_that_is_done(loss, monkeypatch):
    monkeypatch.setattr(winograd, "applies", lambda *_: False)  # the counter cannot see into it
    options = {"tm": {"unroll": 3, "experts": 1}, "bptt": {"unroll": 3}}.get(loss, {})
    options |= {"outer_steps": 2, "inner_epochs": 5} if loss == "dc" else {}
    options |= {"teacher_steps": 20} if loss == "compact" else {}
    run = Distillation("digits", loss=loss, width=48, steps=2 if loss else 0, **options)
    experiment, threads = (
        run if loss else Trial(run, networks=1, epochs=10),
        torch.get_num_threads(),
    )
    torch.set_num_threads(1)  # the counter sees one thread
    try:
        with FlopCounterMode(display=False) as counter:
            Records()(experiment)
    finally:
        torch.set_num_threads(threads)
    assert costs.estimate([experiment]).flop == pytest.approx(counter.get_total_flops(), rel=0.2)


def test_a_study_is_priced_by_the_books_records_of_its_kind(tmp_path, capsys):
    (tmp_path / "results" / "growth").mkdir(parents=True)
    for seconds in (60, 600, 6000):
        record = {"settings": {}, "results": {}, "provenance": {"seconds": seconds}}
        (tmp_path / "results" / "growth" / f"{seconds}.json").write_text(json.dumps(record))
    assert main(["run", '{"kind": "growth"}', "--dry-run"]) == 0
    assert (
        "not counted: 1.\nAs many studies of their kinds took 10 minutes" in capsys.readouterr().out
    )


def test_shared_experts_count_once():
    runs = [Distillation("mnist", loss="tm", steps=1, unroll=1, seed=seed) for seed in (0, 1)]
    assert costs.estimate(runs).flop < 1.01 * costs.estimate(runs[:1]).flop
