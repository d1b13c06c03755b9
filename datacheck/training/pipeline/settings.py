"""The config's `[train]` table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from datacheck.errors import UsageError
from datacheck.options import (
    Parser,
    fraction,
    name,
    names,
    number,
    one_of,
    option,
    parse_fields,
    positive,
    switch,
    whole,
)

MODELS = ("linear", "dense", "lstm", "cnn")
OPTIMIZERS = ("sgd", "rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam")
INITIALISERS = (
    *("glorot_uniform", "glorot_normal", "he_uniform", "he_normal"),
    *("lecun_uniform", "lecun_normal", "orthogonal"),
)

_not_negative = number("a number, 0 or more", lambda value: value >= 0)


def _model(value: Any) -> str:
    if not isinstance(value, str) or (value not in MODELS and ":" not in value):
        raise ValueError(f'{", ".join(MODELS)} or "file.py:function"')
    return value


def _optimizers(value: Any) -> tuple[str, ...]:
    chosen = tuple(dict.fromkeys(each.lower() for each in names(value)))
    if chosen == ("all",):
        return OPTIMIZERS
    if not chosen or not set(chosen) <= set(OPTIMIZERS):
        raise ValueError(f'{", ".join(OPTIMIZERS)}, a list of them or "all"')
    return chosen


def _several(parse: Parser) -> Parser:
    def parse_all(value: Any) -> tuple[Any, ...]:
        try:
            return tuple(map(parse, value if isinstance(value, list | tuple) else [value]))
        except ValueError as wanted:
            raise ValueError(f"{wanted}, or a list of them") from None

    return parse_all


def _table(parse: Parser, example: str) -> Parser:
    def parse_all(value: Any) -> dict[str, Any]:
        try:
            return {name(key): parse(each) for key, each in value.items()}
        except (AttributeError, ValueError):
            raise ValueError(f"a table such as {example}") from None

    return parse_all


def _seed(value: Any) -> int:
    if not str(value).isdecimal() or int(value) >= 2**31:
        raise ValueError(f"a whole number from 0 to {2**31 - 1}")
    return int(value)


def _folder(value: Any) -> str:
    if not (isinstance(value, str) or hasattr(value, "__fspath__")) or not value:
        raise ValueError("a path")
    return str(value)


@dataclass(frozen=True, kw_only=True)
class Settings:
    out: str = option(_folder, default="runs")
    seed: int = option(_seed, default=0)

    task: str | None = option(one_of("binary", "classes", "regression"))
    positive_class: str | None = option(name)
    inputs: tuple[str, ...] = option(names, default=())
    outputs: tuple[str, ...] = option(names, default=())
    shapes: Mapping[str, tuple[int, ...]] | None = option(
        _table(_several(whole(1)), "{ image = [64, 64, 3] }")
    )
    normalise: str = option(one_of("standard", "range", "none"), default="standard")
    keep_features: int | None = option(whole(1))
    vocabulary: int = option(whole(1), default=1000)

    model: str = option(_model, default="dense")
    logits: bool = option(switch, default=False)
    hidden: tuple[int, ...] = option(_several(whole(1)), default=(64, 32))
    lstm_units: int = option(whole(1), default=32)
    filters: tuple[int, ...] = option(_several(whole(1)), default=(16, 32, 32))
    initialiser: str = option(one_of(*INITIALISERS), default="glorot_uniform")
    l1: float = option(_not_negative, default=0.0)
    l2: float = option(_not_negative, default=0.0)
    dropout: float = option(fraction, default=0.0)
    input_noise: float = option(_not_negative, default=0.0)

    optimizer: tuple[str, ...] = option(_optimizers, default=("adam",))
    learning_rate: float | None = option(positive)
    momentum: float | None = option(fraction)
    epsilon: float | None = option(positive)
    clip_norm: float | None = option(positive)
    clip_value: float | None = option(positive)
    miss_weight: tuple[float, ...] = option(_several(positive), default=())
    class_weights: Mapping[str, float] | None = option(_table(positive, "{ hail = 5 }"))

    batch_size: int = option(whole(1), default=64)
    epochs: int = option(whole(1), default=20)
    patience: int = option(whole(0), default=5)
    layer_statistics: bool = option(switch, default=False)
    tensorboard: bool = option(switch, default=False)

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Settings:
        settings = cls(**parse_fields(cls, given, "[train] key"))
        if settings.clip_norm and settings.clip_value:
            raise UsageError("give clip_norm or clip_value, not both")
        if settings.logits and settings.model in MODELS:
            raise UsageError(f"logits describes a function of your own, not {settings.model}")
        if settings.epsilon and settings.optimizer == ("sgd",):
            raise UsageError("sgd has no epsilon")
        if settings.momentum and not {"sgd", "rmsprop"} & set(settings.optimizer):
            raise UsageError("only sgd and rmsprop take a momentum")
        return settings
