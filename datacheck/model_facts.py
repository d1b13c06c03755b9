"""What the gate knows of a model, as plain data, so that no check imports Keras."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelFacts:
    pass
