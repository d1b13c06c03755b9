"""Recognise Keras's own losses, and where each stands in `compile(loss=...)`."""

import inspect
from typing import Any

import keras

from datacheck.model_facts import FAMILIES, Family


def identify(loss: Any) -> tuple[str, Family | None, dict[str, Any]]:
    """Its name, its family, and the arguments that it was given. A subclass may do anything."""
    function = getattr(loss, "fn", None)
    is_stock = all(
        getattr(each, "__module__", "").startswith("keras.") for each in (type(loss), function)
    )
    if not is_stock or function is None or function.__name__ not in FAMILIES:
        return str(loss.name), None, {}
    defaults = inspect.signature(function).parameters
    arguments = {
        name: value
        for name, value in loss._fn_kwargs.items()
        if name in defaults and repr(value) != repr(defaults[name].default)
    }
    return function.__name__, FAMILIES[function.__name__], arguments


def slot_of(model: Any, loss: Any, index: int) -> tuple[str, str] | None:
    """The Python before and after a new loss that takes this one's place, the `index`th called."""
    compiled = getattr(model._compile_loss, "_flat_losses", None) or []
    if index >= len(compiled) or compiled[index].loss is not loss:
        return ("", "") if loss is model.loss else None
    if len(compiled) < 2 and not keras.tree.is_nested(model.loss):
        return "", ""
    key = next(iter(compiled[index].path), 0)
    if isinstance(model.loss, dict):
        key = key if isinstance(key, str) else model.output_names[key]
        return f"{{**model.loss, {key!r}: ", "}"
    if isinstance(model.loss, list | tuple):
        at = key if isinstance(key, int) else index
        return f"[*model.loss[:{at}], ", f", *model.loss[{at + 1}:]]"
    return "[" + "model.loss, " * index, ", model.loss" * (len(compiled) - index - 1) + "]"
