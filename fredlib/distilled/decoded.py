"""A decoded set as a torch `Dataset`."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor
from torch.utils.data import TensorDataset

Transform = Callable[[Tensor], Any]


class DecodedSet(TensorDataset):
    """Pairs of (example, label), with the attributes that torchvision's sets have."""

    def __init__(
        self,
        x: Tensor,
        y: Tensor,
        classes: Sequence[str],
        transform: Transform | None = None,
        soft: Tensor | None = None,
    ) -> None:
        """The items have the labels `y` (N,), or in their place the probabilities `soft`."""
        super().__init__(x, y if soft is None else soft)
        self.transform = transform
        self.classes = list(classes)
        self.class_to_idx = {name: number for number, name in enumerate(classes)}
        #: Each example's class, or a regression's target.
        self.targets = y.tolist()

    def __getitem__(self, index: Any) -> tuple[Any, Tensor]:
        example, label = super().__getitem__(index)
        if self.transform is None:
            return example, label
        return self.transform(example.clone()), label  # a transform may work in place
