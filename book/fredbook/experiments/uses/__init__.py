"""The experiments on what people do with a set: their own models, probes and replay."""

from fredbook.experiments.records import Experiment
from fredbook.experiments.uses.bench import BenchTrial, Outline
from fredbook.experiments.uses.codec import CodecInModels, CodecTrial
from fredbook.experiments.uses.own_models import InModels, OnAllData
from fredbook.experiments.uses.probes import InPretrained, Probes
from fredbook.experiments.uses.replay import Replay
from fredbook.experiments.uses.report import Report, SizesOfTest, recorded_report

__all__ = [
    "BenchTrial",
    "CodecInModels",
    "CodecTrial",
    "InModels",
    "InPretrained",
    "OnAllData",
    "Outline",
    "Probes",
    "Replay",
    "Report",
    "SizesOfTest",
    "recorded_report",
]

USE_KINDS: list[type[Experiment]] = [
    BenchTrial,
    CodecInModels,
    CodecTrial,
    InModels,
    InPretrained,
    OnAllData,
    Outline,
    Probes,
    Replay,
    Report,
    SizesOfTest,
]
