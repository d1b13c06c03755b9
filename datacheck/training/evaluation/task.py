"""What a model is asked to predict."""

from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np

from datacheck.arrays import Array

Kind = Literal["binary", "classes", "regression"]

#: More outputs than this, such as the pixels of a mask, are scored together.
MOST_OUTPUTS = 64


@dataclass(frozen=True, eq=False)
class Task:
    """Each output is a yes or no, the outputs are classes of which one holds, or they are numbers.

    The statistics are of the training split, with one entry per output.
    """

    kind: Kind
    shape: tuple[int, ...]  #: of the model's answer for one sample
    names: tuple[str, ...]  #: one per output, or a single one if they are scored together
    mean: Array  #: for a yes or no and for a class, how often it holds
    deviation: Array
    weights: Array  #: in the loss: of a missed yes against a false alarm, or of each class

    @property
    def width(self) -> int:
        return prod(self.shape)

    @property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def leaning(self, chances: Array, power: int = 1) -> Array:
        """Probabilities as the loss's weights teach a model to bend them. A power of -1 unbends."""
        bent = chances * self.weights**power
        total = bent + 1 - chances if self.kind == "binary" else bent.sum(axis=-1, keepdims=True)
        return np.asarray(bent / total)
