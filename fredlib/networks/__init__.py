"""Networks by name, their fast and plain versions, and their training."""

from fredlib.networks.architecture import NETWORKS, Architecture
from fredlib.networks.convnet import ConvNet, FastConvNet
from fredlib.networks.network import Network

__all__ = ["NETWORKS", "Architecture", "ConvNet", "FastConvNet", "Network"]
