"""CAFE (Wang et al.): align class means at every layer, and keep them discriminative."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from fredlib.losses.base import Loss, LossSettings, Workload, real_batch_setting
from fredlib.networks.training import Trainer, fetch_from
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
        self._advance_network(x.detach(), y, step)
        weights = network.frozen(self.state["weights"])
        with torch.no_grad():
            sizes = [stage.shape[1] for stage in network.run_stages(weights, x[:1])]
        emphasis = _layer_weights(len(sizes))

        def all_stages(chunk: Tensor) -> Tensor:
            return torch.cat(network.run_stages(weights, chunk), 1)

        alignment = x.new_zeros(())
        real_features, centres = [], []
        for real_batch, synthetic_batch in self.class_batches(x, self.settings.real_batch, step):
            real = network.per_example(all_stages, real_batch)
            centre = network.per_example(all_stages, synthetic_batch).mean(0)
            gaps = (real.mean(0) - centre).square().split(sizes)
            alignment = alignment + sum(w * g.sum() for w, g in zip(emphasis, gaps, strict=True))
            real_features.append(real[:, -sizes[-1] :].clone())  # so that the rest can be freed
            centres.append(centre[-sizes[-1] :])

        discrimination = x.new_zeros(())
        for label, features in enumerate(real_features):
            logits = features @ torch.stack(centres).T
            discrimination = discrimination - F.log_softmax(logits, 1)[:, label].sum()
        return alignment + DISCRIMINATION_WEIGHT * discrimination

    def _advance_network(self, x: Tensor, y: Tensor, step: int) -> None:
        """Train the network further, or start afresh once its accuracy has levelled off."""
        problem = self.problem
        history = self.state["accuracies"].tolist() if self.state else []
        if not self.state or _span(history) < OUTER_SPAN:
            weights = problem.network.initial_weights(problem.seed_for("network", step))
            history = []
        else:
            weights, accuracy = self._train_until_accuracy_moves(x, y, step)
            history = [*history, accuracy][-QUEUE:]
        self.state = {"weights": weights, "accuracies": torch.tensor(history)}

    def _train_until_accuracy_moves(self, x: Tensor, y: Tensor, step: int) -> tuple[Tensor, float]:
        """The new weights, and their accuracy on a sample of the real data."""
        problem, network = self.problem, self.problem.network
        most = self.settings.inner_steps
        scored = sample_indices(len(problem.train), SCORED_EXAMPLES, problem.stream("cafe", step))
        real, labels = problem.fetch(scored)
        trainer = Trainer(network, self.state["weights"], fetch_from(x, y), problem.augment)
        accuracies = []
        for t in range(most):
            trainer.step(torch.arange(len(x)), problem.seed_for("network", step, t))
            # The queue cannot stop a run that ends before it is full, so that needs one score.
            if most > QUEUE or t == most - 1:
                right = network.logits(trainer.weights, real).argmax(1) == labels
                accuracies.append(float(right.float().mean()))
            if INNER_SPAN < _span(accuracies) < torch.inf:
                break
        return trainer.weights, accuracies[-1]


def _layer_weights(stages: int) -> list[float]:
    """w of each stage. A network without a ReLU has only its features."""
    return ([EARLY_LAYER_WEIGHT] * stages + [1.0, 2.0])[-stages:]


def _span(accuracies: list[float]) -> float:
    """The range of the last `QUEUE` values; infinite until there are that many."""
    recent = accuracies[-QUEUE:]
    return max(recent) - min(recent) if len(recent) == QUEUE else torch.inf
