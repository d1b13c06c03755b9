"""`model.fit`, behind the audit and under the guard."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from typing import Any

import keras
from rich.console import Console

from datacheck.config import Config
from datacheck.errors import UsageError, unknown
from datacheck.options import Options
from datacheck.training import hooks
from datacheck.training.gate.admission import audit
from datacheck.training.gate.announcement import announce
from datacheck.training.gate.feeds import Feed
from datacheck.training.gate.forward import require_compiled
from datacheck.training.gate.rules import guard_arguments
from datacheck.training.hooks.install import channel_of
from datacheck.training.watch import Watch
from datacheck.waivers import Waiver

#: Options that would hide a check or a feature from the gate, or that fit's arguments settle.
_NOT_THE_USERS = ("select", "ignore", "features", "drop", "shuffle_buffer", "interleave")
_GUARD_ARGUMENTS = list(inspect.signature(hooks.guard).parameters)[1:]
_KERAS_FIT = inspect.signature(keras.Model.fit)


def fit(
    model: Any,
    *args: Any,
    waive: Sequence[Mapping[str, Any]] = (),
    config: str | os.PathLike[str] | None = None,
    guard: bool | Mapping[str, Any] = True,
    watch: bool = True,
    **kwargs: Any,
) -> Any:
    """Audit the data with the model and, only if that passes, call `model.fit`.

    Takes every argument of `model.fit`, and the audit's options. `x` and `validation_data` may
    also be functions that build the data.

    Args:
        waive: Findings to let through, each a dict with a `check` and a `reason`.
        config: A TOML file of options and waivers.
        guard: Arguments for `datacheck.guard`, or False to train without it.
        watch: Say when training is going nowhere. It needs the guard.

    Returns:
        Keras's History, with the report as `audit`.

    Raises:
        AuditFailed: The audit did not pass, and no weight has changed.
        NumericsError: The guard stopped a training step.
    """
    require_compiled(model)
    own = {key: kwargs.pop(key) for key in list(kwargs) if key in _KERAS_FIT.parameters}
    arguments = dict(_KERAS_FIT.bind(model, *args, **own).arguments)
    del arguments["self"]
    # A model's own `fit` may take more.
    more = inspect.signature(model.fit).parameters
    arguments |= {key: kwargs.pop(key) for key in list(kwargs) if key in more}
    known = [*more, *(each.name for each in fields(Options))]
    if strangers := [key for key in kwargs if key not in known]:
        raise unknown("option", strangers[0], known)
    is_guarded_already = channel_of(model) is not None
    own_rules = _own_rules(guard, is_guarded_already)
    settings = Config() if config is None else Config.load(config)
    waivers = settings.waivers + Waiver.parse_all(waive)
    options = _options(settings.options | kwargs, arguments)

    feeds = _feeds(arguments, options)
    report, facts = audit(model, feeds, arguments, options, waivers)
    announce(report, feeds, [key for key in _NOT_THE_USERS if key in kwargs], Console(stderr=True))
    report.raise_for_errors()

    arguments |= dict(zip(("x", "y", "sample_weight"), feeds["train"].data, strict=True))
    if "val" in feeds:
        data = feeds["val"].data
        arguments["validation_data"] = data if feeds["val"].samples is not None else data[0]
    rules = guard_arguments(report, facts, own_rules)
    needs_guard = guard is not False and not is_guarded_already
    if watch and (needs_guard or is_guarded_already):
        arguments["callbacks"] = _with_watch(arguments.get("callbacks"))
    with hooks.guard(model, **rules) if needs_guard else nullcontext():
        history = model.fit(**arguments)
    if history is not None:  # Keras has none to give with a CallbackList that lacks it.
        history.audit = report
    return history


def _own_rules(guard: bool | Mapping[str, Any], is_guarded_already: bool) -> Mapping[str, Any]:
    rules = guard if isinstance(guard, Mapping) else {}
    if rules and is_guarded_already:
        raise UsageError("the model is already guarded: give these arguments to that guard")
    for key in rules:
        if key not in _GUARD_ARGUMENTS:
            raise unknown("guard argument", key, _GUARD_ARGUMENTS)
    return rules


def _options(given: Mapping[str, Any], arguments: Mapping[str, Any]) -> Options:
    has_own_validation = arguments.get("validation_data") is not None
    settled = {
        "batch_size": arguments.get("batch_size") or None,
        "validation_split": None if has_own_validation else arguments.get("validation_split"),
    }
    return Options.parse({**given, **dict.fromkeys(_NOT_THE_USERS), **settled})


def _feeds(arguments: Mapping[str, Any], options: Options) -> dict[str, Feed]:
    def feed(data: Any, steps: str) -> Feed:
        count = int(arguments.get(steps) or 0)
        return Feed.of(data, replace(options, steps=count if count > 0 else None))

    train = tuple(map(arguments.get, ("x", "y", "sample_weight")))
    feeds = {"train": feed(train, "steps_per_epoch")}
    if (val := arguments.get("validation_data")) is not None:
        feeds["val"] = feed(keras.utils.unpack_x_y_sample_weight(val), "validation_steps")
    return feeds


def _with_watch(callbacks: Any) -> Any:
    if isinstance(callbacks, keras.callbacks.CallbackList):
        return callbacks
    listed = keras.tree.flatten(callbacks) if callbacks else []
    return listed if any(isinstance(each, Watch) for each in listed) else [*listed, Watch()]
