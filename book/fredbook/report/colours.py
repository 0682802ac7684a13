"""One colour for each method, throughout the book."""

import re

from fredlib.runtime.errors import unknown

#: A colour -> the names that have it. Names of different kinds of thing may share one.
_NAMES = {
    "#0072B2": ("fred", "frequency", "dct"),
    "#D55E00": ("pixels", "distilled pixels", "voxels"),
    "#009E73": ("idc", "haar"),
    "#CC79A7": ("haba", "db2"),
    "#E69F00": ("addressing", "rtp", "dft", "packed dft"),
    "#8C6D31": ("pca", "complex dft", "dft-complex"),
    "#999999": ("random", "real images"),
    "#5F5F5F": ("herding", "dpp"),
    "#56B4E9": ("start", "untrained", "frozen"),
    "#332288": ("gpd", "dm"),
    "#44AA99": ("ld", "latent", "dc"),
    "#999933": ("kip", "tm"),
    "#882255": ("rfad", "bptt"),
    "#117733": ("frepo", "glad", "cafe"),
    "#AA33CC": ("ours", "joined"),
    "#EE3377": ("quantised",),
    "#000000": ("paper", "the paper", "printed", "exact", "full data"),
}
COLOURS = {name: shade for shade, names in _NAMES.items() for name in names}


def colour(label: str, default: str | None = None) -> str:
    """The colour of the method that `label` starts with, as in "FreD" or "IDC, 3 seeds"."""
    names = [name for name in COLOURS if re.match(rf"{name}\b", str(label), re.IGNORECASE)]
    if names:
        return COLOURS[max(names, key=len)]
    if default is None:
        raise unknown("method", label, COLOURS)
    return default
