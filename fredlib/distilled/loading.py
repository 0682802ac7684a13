"""Reads a distilled set from its file."""

import logging
import os

import torch
from torch import Tensor

from fredlib.data import Normalisation
from fredlib.distilled import forms
from fredlib.distilled.set_checks import check_set
from fredlib.distilled.small import Distilled
from fredlib.distilled.tensor_checks import check_tensors
from fredlib.gp.fit import Fit
from fredlib.header import HEADER_KEY, check_fields
from fredlib.problem import Layout
from fredlib.registry import register_installed
from fredlib.runtime import limits
from fredlib.runtime.checkpoint import under
from fredlib.runtime.container import CRC
from fredlib.runtime.errors import FredlibError, reading
from fredlib.runtime.files import PathLike, read_tensors
from fredlib.runtime.settings import Json

logger = logging.getLogger(__name__)


def load_distilled(path: PathLike) -> Distilled:
    """Read a file written by `Distilled.save`. It needs no data set and runs no code."""
    if not isinstance(path, str | os.PathLike):
        raise FredlibError(
            f"a distilled set is a Distilled or its file's path, not a {type(path).__name__}; to "
            "score your own tensors, write them with torch.save and use import_distilled"
        )
    register_installed()
    header, tensors = read_tensors(path, HEADER_KEY)
    check_fields(path, header)
    with reading(path):
        small = _assemble(header, tensors)
        check_set(small, header)
    if small.privacy == "unverified":
        logger.warning(
            "The privacy guarantee of %s is unverified: one private example may have changed how "
            "the others were read. Distil it again before you share it.",
            path,
        )
    return small


def as_distilled(small: Distilled | PathLike) -> Distilled:
    """A set itself, or the one in a file."""
    return small if isinstance(small, Distilled) else load_distilled(small)


def _assemble(header: Json, tensors: dict[str, Tensor]) -> Distilled:
    """Undo `Distilled.to_bytes`."""
    classes = tuple(header["classes"])
    layout = Layout(tuple(torch.Size(header["shape"])), len(classes))
    limits.check_example(layout.shape)
    normalisation = Normalisation(
        mean=torch.tensor(header["mean"], dtype=torch.float32),
        std=torch.tensor(header["std"], dtype=torch.float32),
        whitening=tensors.get("whitening"),
    )
    fit = Fit.from_file(header["fit"], under("fit", tensors)) if "fit" in header else None
    stored = {
        name: tensor
        for name, tensor in tensors.items()
        if name != "whitening" and not name.startswith("fit/")
    }
    check_tensors(header, layout, stored)
    return Distilled(
        forms.restore(header, layout, stored),
        classes,
        normalisation,
        recipe=header["recipe"],
        settings=header["settings"],
        versions=header["versions"],
        fit=fit,
        has_crc=CRC in header,
    )
