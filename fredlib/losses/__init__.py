"""What is matched. `fredlib.register` adds a loss of your own."""

from fredlib.losses.base import Loss
from fredlib.losses.bptt import BPTT
from fredlib.losses.cafe import CAFE
from fredlib.losses.dc import GradientMatching
from fredlib.losses.dm import DistributionMatching
from fredlib.losses.elbo import Elbo
from fredlib.losses.frepo import FRePo
from fredlib.losses.joined import GP, Compact, Everyday, Portable
from fredlib.losses.kip import KIP
from fredlib.losses.probe import Probe
from fredlib.losses.rfad import RFAD
from fredlib.losses.table import TableLoss
from fredlib.losses.tm import TrajectoryMatching

LOSSES: dict[str, type[Loss]] = {
    "dm": DistributionMatching,
    "kip": KIP,
    "rfad": RFAD,
    "frepo": FRePo,
    "elbo": Elbo,
    "dc": GradientMatching,
    "tm": TrajectoryMatching,
    "bptt": BPTT,
    "cafe": CAFE,
    "gp": GP,
    "portable": Portable,
    "compact": Compact,
    "everyday": Everyday,
    "probe": Probe,
    "table": TableLoss,
}
