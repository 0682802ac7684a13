"""Random feature approximation distillation (Loo, Hasani, Amini and Rus)."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.gp.random_features import RandomFeatures
from fredlib.losses.ridge import RidgeLoss, RidgeSettings
from fredlib.runtime.settings import Json, setting

#: Under `platt`, the predictions are multiplied by a learnt scale to give logits.
FIRST_LOG_SCALE = 2.0
SCALE_LR = 0.01
#: The finished set's kernel uses at least this many networks, as the official code does.
SCORING_NETWORKS = 8


@dataclass(frozen=True, kw_only=True)
class RFADSettings(RidgeSettings):
    """The official code draws 8 networks of width 256 for 5,120 images, which takes a GPU."""

    real_batch: int = setting(512, "real examples per step", at_least=1)
    ridge: float = setting(
        5e-3, "the regression's penalty, as a share of the kernel's mean diagonal", at_least=1e-12
    )
    feature_networks: int = setting(1, "random networks per step", at_least=1)
    feature_width: int = setting(64, "channels per layer of the random networks", at_least=1)
    platt: bool = setting(True, "cross-entropy with a learnt scale, in place of squared error")


class RFAD(RidgeLoss[RFADSettings]):
    """KIP with the kernel replaced by the features of fresh random networks.

    Unlike the official code it uses Adam, and multiplies the images by no shared learnt matrix.
    """

    Settings = RFADSettings
    default_step = 0.05

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        labels = self.labels(y)
        chosen = self.support(len(x), step)
        real, classes = self.real(step)
        features = RandomFeatures(
            x.shape[1:],
            self.settings.feature_networks,
            self.settings.feature_width,
            self.problem.seed_for("features", step),
        )
        predictions = self.predict(features, x[chosen], labels[chosen], real)
        if not self.settings.platt:
            return self.descend(self.squared_error(predictions, classes), x, labels)
        first = torch.full((), FIRST_LOG_SCALE, device=x.device)
        log_scale = self.state.setdefault("log_scale", first).detach().requires_grad_()
        value = F.cross_entropy(log_scale.exp() * predictions, classes)
        return self.descend(value, x, labels, log_scale=(log_scale, SCALE_LR))

    def model(self) -> Json:
        networks = max(SCORING_NETWORKS, self.settings.feature_networks)
        return {"features": {"networks": networks, "width": self.settings.feature_width, "seed": 0}}
