"""The seven optimizers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import keras

if TYPE_CHECKING:
    from datacheck.training.pipeline.settings import Settings

#: Keras starts Adagrad and Adadelta at 0.001, where they barely move and would lose any comparison.
_RATES = {"sgd": 0.01, "adagrad": 0.01, "adadelta": 1.0, "adamax": 0.002}
_USUAL_RATE = 0.001


def learning_rate(name: str, settings: Settings) -> float:
    return settings.learning_rate or _RATES.get(name, _USUAL_RATE)


def optimizer(name: str, settings: Settings) -> Any:
    config = {
        "learning_rate": learning_rate(name, settings),
        "global_clipnorm": settings.clip_norm,
        "clipvalue": settings.clip_value,
        "epsilon": None if name == "sgd" else settings.epsilon,
        "momentum": settings.momentum if name in ("sgd", "rmsprop") else None,
    }
    given = {key: value for key, value in config.items() if value is not None}
    return keras.optimizers.get({"class_name": name, "config": given})
