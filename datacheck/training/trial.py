"""Whether a model can fit one batch, as one that is wired up rightly can."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np

from datacheck.options import Options
from datacheck.training.gate.feeds import Feed
from datacheck.training.gate.forward import require_compiled
from datacheck.training.hooks import guard
from datacheck.training.hooks.batch import unpack

_BATCH, _STEPS_BETWEEN_LOOKS = 16, 10


def failure_to_fit(model: Any, data: Any, steps: int, fall: float) -> str | None:
    """Why the model does not fit a batch of the data, or None. It is left as it was."""
    require_compiled(model)
    x, y, weights = _batch(data)
    mixed = _mixed(y)

    def loss_with(labels: Any) -> float:
        model.reset_metrics()
        logs = model.train_on_batch(x, labels, weights, return_dict=True)
        return float(logs.get("loss", next(iter(logs.values()))))

    def has_fallen(loss: float, mark: float) -> bool:
        return loss <= mark - fall * abs(mark)

    if not model.built:
        model(x)
    if model.optimizer is not None and not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)
    with _undone(model), guard(model, save_to=None):
        start = loss = blind = loss_with(y)
        for step in range(1, steps + 1):
            loss = loss_with(y)
            if has_fallen(loss, start) and (step % _STEPS_BETWEEN_LOOKS == 0 or step == steps):
                # A bias alone lowers the loss, and lowers it as much for labels in any order.
                with _undone(model):
                    blind = start if mixed is None else loss_with(mixed)
                if has_fallen(loss, blind):
                    return None
    seen = f"the model did not fit one batch: in {steps:,} steps its loss went "
    seen += f"from {start:.3g} to {loss:.3g}"
    if has_fallen(loss, start):
        return (
            f"{seen}, and is {blind:.3g} with the labels mixed up\n"
            "The output hardly depends on the inputs: look for dead units or a missing connection."
        )
    return (
        f"{seen}\nLook at the last activation and the loss, the learning rate, frozen layers, "
        "and the scale of the inputs."
    )


def _batch(data: Any) -> tuple[Any, Any, Any]:
    def spread(leaf: Any) -> Any:  # The first rows of sorted arrays are all of one class.
        rows = getattr(leaf, "shape", ())[:1]
        return leaf[:: max(1, rows[0] // _BATCH)] if rows else leaf

    parts = keras.tree.map_structure(spread, keras.utils.unpack_x_y_sample_weight(data))
    return unpack(Feed.of(parts, Options(batch_size=_BATCH, steps=1)).batch())


def _mixed(labels: Any) -> Any:
    """The labels in another order, or None if no order is another."""
    leaves = [np.asarray(leaf) for leaf in keras.tree.flatten(labels) if leaf is not None]
    if all((leaf == leaf[:1]).all() for leaf in leaves):
        return None
    orders = (np.roll(np.arange(len(leaves[0])), shift) for shift in range(1, len(leaves[0])))
    order = max(orders, key=lambda order: sum((leaf != leaf[order]).sum() for leaf in leaves))
    return keras.tree.map_structure(lambda leaf: np.asarray(leaf)[order], labels)


@contextmanager
def _undone(model: Any) -> Iterator[None]:
    variables = [*model.variables, *getattr(model.optimizer, "variables", ())]
    values = [variable.numpy() for variable in variables]
    try:
        yield
    finally:
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)
