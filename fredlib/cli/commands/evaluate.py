"""`fredlib evaluate`."""

import argparse
import json
from typing import Any

import fredlib
from fredlib.cli import flags
from fredlib.cli.sharing import shared
from fredlib.evaluation import Protocol
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.hardware import Hardware


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The file, the test data and the protocol's settings."""
    parser.set_defaults(command=evaluate)
    parser.usage = "fredlib evaluate FILE SOURCE [options]"
    add = parser.add_argument
    add("file", metavar="FILE", help="a distilled set")
    flags.add_source(parser)
    add("--json", dest="as_json", action="store_true", help="print JSON")
    flags.add_report(parser)
    add("--size", type=int, help="resize the test images (default: as when distilled)")
    add("--allow-overlap", action="store_true", help="score even on what looks like training data")
    flags.add_settings(parser, {"protocol": Protocol, "hardware": Hardware})


@shared
def evaluate(file: str, source: str, as_json: bool, report: str | None, **options: Any) -> None:
    """Train networks on a distilled set and test them on real data."""
    if not report:
        scores = fredlib.evaluate(file, source, **options)
        print(json.dumps(scores.as_json()) if as_json else scores)
        return
    size = options.pop("size")
    if size or as_json:
        raise FredlibError("--report is text, at the set's own size; leave out --json and --size")
    options["protocol"] = options["protocol"] or report
    print(fredlib.compare(file, source, **options))
