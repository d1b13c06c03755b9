"""One forward pass, which finds what each loss is given and changes nothing in the model."""

from __future__ import annotations

import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras.src.backend.common.global_state import get_global_attribute
from keras.src.random.seed_generator import GLOBAL_SEED_GENERATOR

from datacheck.errors import UsageError
from datacheck.model_facts import ModelFacts
from datacheck.training.gate import arrays
from datacheck.training.gate.randomness import RandomState
from datacheck.training.gate.rehearsal import Rehearsal, overrides
from datacheck.training.hooks.batch import unpack


def model_facts(model: Any, x_batch: Any, y_batch: Any = None) -> ModelFacts:
    """What the checks need to know of a compiled model, which is built if it was not."""
    return facts_from(model, lambda: keras.utils.pack_x_y_sample_weight(x_batch, y_batch))


def require_compiled(model: Any) -> None:
    if keras.backend.backend() != "tensorflow" or not isinstance(model, keras.Model):
        raise UsageError(f"a Keras 3 model on TensorFlow is needed, not {type(model).__name__}")
    if not model.compiled:
        raise UsageError("the model is not compiled: call model.compile(...) first")


def facts_from(model: Any, get_batch: Callable[[], Any]) -> ModelFacts:
    """`get_batch` gives what `train_step` would get."""
    require_compiled(model)
    try:
        batch = arrays.as_tensors(get_batch())
    except Exception as error:
        return ModelFacts(failure=_said(error))
    x, y, _ = unpack(batch)
    facts = ModelFacts(
        inputs=tuple(path for path, _ in arrays.leaves(x)),
        labels=tuple(path for path, _ in arrays.leaves(y)),
        reconstructs=_reconstructs(x, y),
    )
    step = Rehearsal(model)
    try:
        with _as_if_first(model), warnings.catch_warnings(action="ignore"):
            heads = step.heads_for(batch)
    except Exception as error:
        if overrides(model, "train_step"):
            return replace(facts, unseen=f"its train_step could not be traced: {_said(error)}")
        has_no_labels = y is None and model.loss is not None
        return replace(
            facts, failure="it has no labels for the loss" if has_no_labels else _said(error)
        )
    return replace(
        facts,
        heads=tuple(heads),
        uses=tuple(step.uses),
        unused=step.unused,
        casts=step.casts,
        entries=step.entries,
        integers=step.integers,
        embeddings=step.embeddings,
        unseen="the model calculates its own loss",
    )


@contextmanager
def _as_if_first(model: Any) -> Iterator[None]:
    """Seeds drawn to build the model stay drawn, as in `fit`. Any others are put back."""

    def made() -> tuple[int, int]:
        return len(model.variables), id(get_global_attribute(GLOBAL_SEED_GENERATOR))

    state, before = RandomState(), made()
    try:
        yield
    finally:
        if made() == before:
            state.restore()


def _reconstructs(x: Any, y: Any) -> bool:
    x, y = (tf.nest.flatten(each, expand_composites=True) for each in (x, y))
    is_rich = any(each is not None and each.shape[1:].num_elements() > 1 for each in x)
    return is_rich and len(x) == len(y) and all(map(np.array_equal, x, y))


def _said(error: Exception) -> str:
    """AutoGraph wraps the cause in a traceback, and Keras in colours and a list of arguments."""
    wrapped = getattr(error, "ag_error_metadata", None) or getattr(
        error.__context__, "ag_error_metadata", None
    )
    text = wrapped.cause_message if wrapped else f"{type(error).__name__}: {error}"
    text = re.sub(r"\x1b\[\d+m", "", text).partition("Arguments received")[0]
    return textwrap.shorten(text, 400)
