"""Does each kind of run on the data in a folder, and saves there what this process ends with."""

import sys
from pathlib import Path
from unittest.mock import patch

import torch

import fredlib
from fredlib.evaluation import networks
from fredlib.losses.experts import Expert
from fredlib.networks import FastConvNet
from fredlib.runtime import processes

COMMON = {"width": 32, "depth": 2, "engine": "float32", "optimizer": "sgd", "lr": 0.01}
RUNS = {
    "dm": {"loss": "dm", "real_batch": 8},
    "dm with a penalty": {"loss": "dm", "real_batch": 8, "parameterization": "haba", "ipc": 6},
    "dc": {"loss": "dc", "real_batch": 8, "outer_steps": 2, "inner_epochs": 1},
    "gp": {"loss": "gp", "real_batch": 15, "pool": 1, "lifetime": 5, "lr": 1},
    "compact": {
        "loss": "compact",
        "real_batch": 15,
        "teacher_steps": 2,
        "confidence": 1,
        "k": 16,
        "lr": 1,
    },
    "everyday": {"loss": "everyday", "teacher_steps": 2, "k": 16, "lr": 1},
    "tm": {"loss": "tm", "unroll": 2, "experts": 3, "max_start": 1, "lr": 1},
}


def watch(owner, name):
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def everything(source):
    found = {}
    for name, options in RUNS.items():
        start = fredlib.distill(source, steps=0, **COMMON | options).decode()[0]
        with watch(FastConvNet, "run_features") as passes, watch(Expert, "write") as experts:
            small = fredlib.distill(source, steps=3, **COMMON | options)
        found[name] = {
            "update": small.decode()[0] - start,
            "losses": small.losses,
            "examples seen": sum(len(call.args[2]) for call in passes.call_args_list),
            "experts trained": experts.call_count,
        }
    with watch(networks, "score_on") as tested:
        scores = fredlib.evaluate(small, source, networks=3, epochs=2, engine="float32")
    found["evaluation"] = {"accuracies": scores.accuracies, "networks": tested.call_count}
    timed = fredlib.distill(source, minutes=0.01, **COMMON | RUNS["dm"])
    return found | {"timed": timed.checksum}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with processes.together():
        found = everything(folder / "data.npz")
        torch.save(found, folder / f"{processes.rank()}-of-{processes.count()}.pt")
