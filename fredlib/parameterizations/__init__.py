"""What is stored. `fredlib.register` adds a parameterization of your own."""

from fredlib.parameterizations.addressing import Addressing
from fredlib.parameterizations.base import Parameterization
from fredlib.parameterizations.downsampled import Downsampled
from fredlib.parameterizations.frequency import Frequency
from fredlib.parameterizations.haba import HaBa
from fredlib.parameterizations.idc import IDC
from fredlib.parameterizations.latent import Latent
from fredlib.parameterizations.packed import Packed
from fredlib.parameterizations.pca import PCA
from fredlib.parameterizations.pixels import Pixels
from fredlib.parameterizations.rows import Rows

PARAMETERIZATIONS: dict[str, type[Parameterization]] = {
    "pixels": Pixels,
    "frequency": Frequency,
    "packed": Packed,
    "pca": PCA,
    "idc": IDC,
    "haba": HaBa,
    "addressing": Addressing,
    "downsampled": Downsampled,
    "latent": Latent,
    "rows": Rows,
}
