"""What the two notebooks for a user's own data share: their run, its file and its report."""

import hashlib
from pathlib import Path
from typing import Any

from fredbook.experiments import Distillation, Record, Records
from fredbook.experiments.uses import Report
from fredbook.report import rules
from fredbook.report.text import say, table
from fredlib.cli.outputs import check_output
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import Json

#: The example's report trains ConvNets of this width, and so does the quick profile.
NARROW = 32


def own_run(record: Records, data: str | None, options: Json, **parameters: Any) -> Distillation:
    """What `fredlib distill` would run, given a notebook's parameters and its further `options`.

    A parameter that is `None` leaves the choice to the library. The quick profile cuts the run.
    """
    for name, value in options.items():
        if name in ("data", "tuning", "label_column", "device"):
            raise FredlibError(f"options cannot set {name}; see the notebook's parameters")
        if parameters.get(name) not in (None, value):
            raise FredlibError(f"{name} is {parameters[name]!r}, but options sets it to {value!r}")
    given = {name: value for name, value in (parameters | options).items() if value is not None}
    if isinstance(given.get("experts"), str):
        given["experts"] = rules.path(given["experts"])
    source = data or record.profile.pick("digits", "breastmnist")
    run = Distillation(source, **given)
    if record.profile.name != "quick":
        return run
    brief: Json = {"width": NARROW}
    if "minutes" not in given:
        brief["steps"] = 2
    if "teacher_steps" in run.plan.loss.names():
        brief["teacher_steps"] = 2
    return Distillation(source, **brief | given)


def check_out(record: Records, run: Distillation, out: str, overwrite: bool) -> None:
    """Refuse a file that could not be saved, before the work. This run's own result may stay."""
    path = Path(out).expanduser()
    made = record.find(run)
    if path.is_file() and not overwrite:
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        if made is None or made["set_checksum"] != checksum:
            raise FredlibError(f"{out} already exists; name another out, or set overwrite to True")
    check_output(path, True, run.data)


def report_on(
    record: Records, run: Distillation, protocol: str | None = None, is_example: bool = False
) -> Report:
    """The report of `fredlib distill --report`, under `protocol` or else the profile's."""
    if protocol is not None:
        return Report(run, protocol=protocol)
    shortened: Json = {"protocol": "short"} | ({"width": NARROW} if is_example else {})
    quick: Json = {"protocol": "quick", "epochs": 2}
    return Report(run, **record.profile.pick(quick, shortened, {"protocol": "standard"}))


def show_table_report(scored: Record) -> None:
    """`Comparison.table`, from the record of a `Report` on a table."""
    say(scored["table"]["verdict"])
    table(scored["table"]["rows"], scored["table"]["method"])
