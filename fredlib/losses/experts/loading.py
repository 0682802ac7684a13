"""Finds, trains or imports the experts that a run asks for."""

import logging
from pathlib import Path

from fredlib.data.named import data_root
from fredlib.losses.experts.expert import Expert, expert_settings
from fredlib.losses.experts.replay_buffers import import_buffer
from fredlib.problem import Problem
from fredlib.runtime import processes
from fredlib.runtime.errors import FredlibError
from fredlib.runtime.settings import differences, fingerprint

EXPERTS_IN_A_NEW_FOLDER = 2

logger = logging.getLogger(__name__)


def load_experts(problem: Problem, source: int | str, epochs: int) -> list[Expert]:
    """Experts with at least `epochs` epochs, after checking that they fit the problem.

    A count is trained on demand under the data folder, in a folder named after the settings. A
    folder may hold such experts or replay buffers; if it holds neither, experts are trained there.
    """
    cache = data_root() / "experts"
    settings = expert_settings(problem)
    if isinstance(source, int):
        rounding = {"bfloat16": problem.hardware.uses_bfloat16(), "device": problem.device.type}
        return _trained(problem, cache / fingerprint(settings | rounding), source, epochs)
    folder = Path(source).expanduser()
    if folder.is_file():
        raise FredlibError(f"experts must be a count or a folder, but {folder} is a file")
    buffers = sorted(folder.glob("replay_buffer_*.pt"))
    if buffers:
        logger.warning("Replay buffers name no data or whitening; those are taken on trust.")
        imported = (import_buffer(path, problem.network, epochs, cache) for path in buffers)
        return [expert for experts in imported for expert in experts]
    teams = []
    for path in sorted(folder.glob("expert-*.safetensors")):
        header = Expert(path).header()
        if header.get("settings") != settings:
            mismatch = differences(settings, header.get("settings", {}))
            raise FredlibError(f"the experts in {folder} were made with other settings: {mismatch}")
        teams.append(header["team"])
    if not teams:
        logger.warning("%s has no experts, so %d are trained.", folder, EXPERTS_IN_A_NEW_FOLDER)
    return _trained(problem, folder, max(teams, default=EXPERTS_IN_A_NEW_FOLDER), epochs)


def _trained(problem: Problem, folder: Path, team: int, epochs: int) -> list[Expert]:
    experts = [Expert(folder / f"expert-{number:03}.safetensors") for number in range(team)]
    list(processes.each(lambda n: experts[n].train(problem, n, team, epochs), range(team)))
    for number, expert in enumerate(experts):
        expert.train(problem, number, team, epochs)  # does nothing if the folder is shared
        expert.check(epochs, str(expert.path))
    return experts
