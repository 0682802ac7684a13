"""CAFE (Wang et al.): align class means at every layer, and keep them discriminative."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.losses.base import Loss, LossSettings, Workload, real_batch_setting
from fredlib.networks.training import Trainer
from fredlib.runtime.randomness import sample_indices
from fredlib.runtime.settings import setting

EARLY_LAYER_WEIGHT, DISCRIMINATION_WEIGHT = 0.1, 0.01
# The two queues of accuracies that decide when the network stops training and when it is replaced.
QUEUE, INNER_SPAN, OUTER_SPAN = 10, 0.03, 0.04
SCORED_EXAMPLES = 128


@dataclass(frozen=True, kw_only=True)
class CAFESettings(LossSettings):
    """The authors' code takes 256 real images per class and has no limit on inner steps."""

    real_batch: int = real_batch_setting()
    inner_steps: int = setting(10, "most steps that the network trains between ours", at_least=1)


class CAFE(Loss[CAFESettings]):
    """Σ_classes Σ_layers w |mean real - mean synthetic|² + 0.01 Σ_real cross-entropy.

    The layers are each ReLU (w = 0.1, but 1 for the last) and the features (w = 2: the authors use
    them before and after flattening). A real example's logits are the inner products of its
    features with the synthetic class means.
    """

    Settings = CAFESettings
    default_steps = 300
    default_step = 0.1

    @classmethod
    def passes(cls, settings: CAFESettings, work: Workload) -> float:
        training = 3 * settings.inner_steps * work.examples
        return work.real(settings.real_batch) + 2 * work.batch(settings, per_class=True) + training

    def __call__(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        network = self.problem.network
        weights = network.frozen(self._advance_network(x.detach(), y, step))
        with torch.no_grad():
            sizes = [stage.shape[1] for stage in network.run_stages(weights, x[:1])]
        emphasis = ([EARLY_LAYER_WEIGHT] * len(sizes) + [1.0, 2.0])[-len(sizes) :]

        def stages(batch: Tensor) -> Tensor:
            return network.per_example(
                lambda p: torch.cat(network.run_stages(weights, p), 1), batch
            )

        alignment, real_features, centres = x.new_zeros(()), [], []
        for pair in self.class_batches(x, self.settings.real_batch, step):
            real, centre = stages(pair[0]), stages(pair[1]).mean(0)
            gaps = (real.mean(0) - centre).square().split(sizes)
            alignment = alignment + sum(w * g.sum() for w, g in zip(emphasis, gaps, strict=True))
            real_features.append(real[:, -sizes[-1] :].clone())
            centres.append(centre[-sizes[-1] :])
        discrimination = sum(
            -F.log_softmax(features @ torch.stack(centres).T, 1)[:, label].sum()
            for label, features in enumerate(real_features)
        )
        return alignment + DISCRIMINATION_WEIGHT * discrimination

    def _advance_network(self, x: Tensor, y: Tensor, step: int) -> Tensor:
        """Train until accuracy on real data moves; start afresh once it has levelled off."""
        problem, network = self.problem, self.problem.network
        history = self.state["accuracies"].tolist() if self.state else []
        if not self.state or _span(history) < OUTER_SPAN:
            weights, history = network.initial_weights(problem.seed_for("network", step)), []
        else:
            chosen = sample_indices(
                len(problem.train), SCORED_EXAMPLES, problem.stream("cafe", step)
            )
            real, labels = problem.fetch(chosen)
            trainer, inner = Trainer(network, self.state["weights"], problem.augment), []
            for t in range(self.settings.inner_steps):
                trainer.step(x, y, problem.seed_for("network", step, t))
                # The queue cannot stop a run that ends before it is full, so that needs one score.
                if self.settings.inner_steps > QUEUE or t == self.settings.inner_steps - 1:
                    right = network.logits(trainer.weights, real).argmax(1) == labels
                    inner.append(float(right.float().mean()))
                if INNER_SPAN < _span(inner) < torch.inf:
                    break
            weights, history = trainer.weights, [*history, inner[-1]][-QUEUE:]
        self.state = {"weights": weights, "accuracies": torch.tensor(history)}
        return weights


def _span(accuracies: list[float]) -> float:
    """The range of the last `QUEUE` values; infinite until there are that many."""
    recent = accuracies[-QUEUE:]
    return max(recent) - min(recent) if len(recent) == QUEUE else torch.inf
