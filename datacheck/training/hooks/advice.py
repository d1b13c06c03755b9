"""The words for each way in which a step goes wrong: what was seen, why, and what to do."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from datacheck.training.hooks.batch import Field
from datacheck.training.hooks.recording import Call
from datacheck.training.hooks.tensors import rows_of, values

# No scaled input or sound activation comes near this.
HUGE = 1e9

_SLOW_DOWN = "Lower the learning rate, set clipnorm on the optimizer, and scale inputs and labels."
_STEEP = "sqrt, a norm or a power at 0, or the unused branch of a `where`, has no finite slope."
_SOFTEN = "Add a small epsilon inside the operation, or make its argument safe before the `where`."


@dataclass(frozen=True)
class Fault:
    phase: str
    name: str
    seen: str
    cause: str
    fix: str
    rows: tuple[int, ...] = ()


def non_finite_data(field: Field) -> Fault:
    seen, rows = _describe([field.tensor], _data(field))
    cause = (
        "The batch arrived like this. Masked or missing cells turn into NaN when they are "
        "converted, and so does scaling by a spread of 0."
    )
    fix = (
        "Fill or drop these values where the data is made (for a masked array, x.filled(value)). "
        f"If the model handles them, pass allow=[{field.names[0]!r}]."
    )
    return Fault(field.phase, field.names[0], seen, cause, fix, rows)


def out_of_range(field: Field, outside: NDArray[np.bool_], bounds: tuple[float, float]) -> Fault:
    rows = rows_of(field.tensor, outside)
    seen = (
        f"values outside [{bounds[0]:g}, {bounds[1]:g}], such as "
        f"{values(field.tensor)[outside][0]:g}, in {_data(field)}{_extent(outside, rows)}"
    )
    cause = "A fill value, another unit, or a scaling step that was missed or applied twice."
    fix = "Mend these rows where the data is made, or widen the range if they are right."
    return Fault(field.phase, field.names[0], seen, cause, fix, rows)


def bad_output(call: Call, victim: Call | None = None) -> Fault:
    """`victim` is the later call that this one's output broke."""
    subject = _callee(call) if call.phase == "loss" else f"the output of {_callee(call)}"
    seen, rows = _describe(call.outputs, subject)
    given = np.concatenate([np.zeros(0), *(values(tensor).ravel() for tensor in call.inputs)])
    span = f"Its inputs run from {given.min():g} to {given.max():g}. " if given.size else ""
    overflowed = any(np.isinf(values(tensor)).any() for tensor in call.outputs)
    if victim:
        seen += f", which {_callee(victim)} could not take"
        cause = span + "Likely a log of 0, a mask that covers a whole row, or an overflow."
        fix = "Add a small epsilon inside the log, or mask with a large finite number."
    elif overflowed and any(tensor.dtype == tf.float16 for tensor in call.outputs):
        cause = span + "float16 overflows at 65,504."
        fix = "Scale the inputs, or give this layer dtype='float32'."
    elif np.abs(given).max(initial=0) > HUGE:
        cause, fix = span + "Values have grown until they overflow: training diverged.", _SLOW_DOWN
    elif call.phase == "loss":
        cause = span + "Likely a log of 0 or less, or a division by 0, in a loss or a regulariser."
        fix = (
            "Match the loss to the output activation, and add a small epsilon to logs and divisors."
        )
    else:
        cause = span + "Likely a log or root of a negative number, a division by 0, or a large exp."
        fix = (
            "Clip the argument, or add a small epsilon. "
            f"If a later layer removes these values, pass allow=[{call.path[-1]!r}]."
        )
    return Fault(call.phase, call.path[-1], seen, cause, fix, rows)


def bad_gradient(call: Call, gradient: Any) -> Fault:
    seen, rows = _describe([gradient], f"the gradient through {_callee(call)}")
    return Fault(
        "backward", call.path[-1], seen, f"Its output is finite, but {_STEEP}", _SOFTEN, rows
    )


def bad_loss_gradient(gradient: Any) -> Fault:
    seen, rows = _describe([gradient], "the gradient of the loss")
    return Fault("backward", "loss", seen, f"The loss is finite, but {_STEEP}", _SOFTEN, rows)


def bad_weight_gradient(layer: Any, weight: Any, gradient: Any) -> Fault:
    subject = f"the gradient of {_weight(layer, weight)}"
    if np.isfinite(values(gradient)).all():
        seen = f"values up to {np.abs(values(gradient)).max():g} in {subject}"
        cause = "Their squares overflow: training diverged."
        return Fault("backward", layer.name, seen, cause, _SLOW_DOWN)
    seen, _ = _describe([gradient], subject, by_row=False)
    cause = f"It arose in this layer or its regulariser: {_STEEP}"
    return Fault("backward", layer.name, seen, cause, _SOFTEN)


def bad_learning_rate(optimizer: Any, rate: float) -> Fault:
    seen = f"the learning rate of {optimizer.name!r} is {rate}"
    cause = "Its schedule divides by 0, or takes a root or log of a negative number."
    return Fault("weights", optimizer.name, seen, cause, "Mend the schedule at this step.")


def spoilt_weight(layer: Any, weight: Any) -> Fault:
    seen, _ = _describe([weight.value], _weight(layer, weight), by_row=False)
    cause = (
        "They were loaded or initialised like this, or the optimizer made them in the step before, "
        "from finite gradients (an epsilon of 0, or a vast learning rate)."
    )
    fix = "Go back to sound weights, and check the optimizer's settings."
    return Fault("weights", layer.name, seen, cause, fix)


def spoiling_step(layer: Any, weight: Any, value: Any) -> Fault:
    seen, _ = _describe([value], f"the new value of {_weight(layer, weight)}", by_row=False)
    cause = "A running statistic or an update overflowed, or divided by 0."
    fix = "Scale the inputs, and check the optimizer's learning rate and epsilon."
    return Fault("weights", layer.name, seen, cause, fix)


def not_reproduced(phase: str, name: str) -> Fault:
    """For a fault that the graph saw and the replay did not."""
    subject = {"forward": "the output of", "backward": "the gradient of"}.get(phase, f"the {phase}")
    cause = (
        "An eager replay did not show it. It may hang on tf.random, on rounding, on one "
        "replica's share of the batch, or on finite values so large that their sum overflows."
    )
    fix = (
        "Compile with run_eagerly=True, and draw random numbers from a keras.random.SeedGenerator."
    )
    return Fault(phase, name, f"NaN or infinity in {subject} {name!r}", cause, fix)


def with_huge_data(fault: Fault, batch: Iterable[Field]) -> Fault:
    """A huge number in the batch is a likelier cause than anything in the model."""
    for field in batch:
        stored = values(field.tensor)
        huge = np.isfinite(stored) & (np.abs(stored) > HUGE)
        if field.tensor.dtype.is_floating and huge.any():
            rows = rows_of(field.tensor, huge)
            cause = (
                f"There are values such as {stored[huge][0]:g} in {_data(field)}"
                f"{_extent(huge, rows)}: likely a fill value, or a feature that was not scaled."
            )
            fix = "Replace or scale these values where the data is made."
            return replace(fault, cause=cause, fix=fix, rows=fault.rows or rows)
    return fault


def _describe(tensors: list[Any], subject: str, by_row: bool = True) -> tuple[str, tuple[int, ...]]:
    tensor = next(tensor for tensor in tensors if not np.isfinite(values(tensor)).all())
    stored = values(tensor)
    found = {"NaN": np.isnan(stored), "inf": stored == np.inf, "-inf": stored == -np.inf}
    kinds = " and ".join(kind for kind, where in found.items() if where.any())
    bad = ~np.isfinite(stored)
    rows = rows_of(tensor, bad) if by_row and not isinstance(tensor, tf.IndexedSlices) else ()
    return f"{kinds} in {subject}{_extent(bad, rows)}", rows


def _extent(bad: NDArray[np.bool_], rows: tuple[int, ...]) -> str:
    if bad.ndim == 0:
        return ""
    listed = ", ".join(map(str, rows[:8])) + (f" and {len(rows) - 8:,} more" if rows[8:] else "")
    where = f"; row{'s' if rows[1:] else ''} {listed} of the batch" if rows else ""
    return f" ({np.count_nonzero(bad):,} of {bad.size:,} values{where})"


def _data(field: Field) -> str:
    return f"{field.phase.replace('_', ' ')} {field.names[0]!r}"


def _callee(call: Call) -> str:
    if call.phase == "loss":
        return "the total loss" if call.path == ("loss",) else f"the loss {call.path[-1]!r}"
    return f"layer {'/'.join(call.path[1:] or call.path)!r} ({type(call.callee).__name__})"


def _weight(layer: Any, weight: Any) -> str:
    return f"weight {weight.name!r} of layer {layer.name!r}"
