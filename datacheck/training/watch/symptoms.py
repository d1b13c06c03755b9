"""Each symptom of training that goes nowhere: its test, and its words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from datacheck.training.hooks.recording import owners
from datacheck.training.hooks.tensors import cells
from datacheck.training.watch.look import REPEATS, Look
from datacheck.wording import brief, listed

SLOWEST_FALL = 0.01
LEAST_SKILL = 0.01
STILL_LEARNING_RATE = 1e-8
UNBALANCED = 100


@dataclass(frozen=True)
class Notice:
    """One thing that the watch said."""

    kind: str
    step: int
    message: str
    cause: str
    fix: str
    layer: str | None = None

    def __str__(self) -> str:
        return (
            f"warning {self.kind} at step {self.step:,}: {self.message}\n"
            f"  why: {self.cause}\n  fix: {self.fix}"
        )


@dataclass(frozen=True)
class Stretch:
    """The steps from one look to the next."""

    end: int
    loss: float  # the mean; NaN where the model logs none
    learning_rate: float


def not_watched(step: int, error: Exception) -> Notice:
    return Notice(
        "not-watched",
        step,
        "outputs and units are not being watched",
        f"Calling the model on a batch's inputs raised {type(error).__name__}.",
        "To have them watched, let model(x) take the inputs that train_step receives.",
    )


def repeated_batch(step: int, look: Look) -> Iterator[Notice]:
    if look.repeats >= REPEATS:
        yield Notice(
            "repeated-batch",
            step,
            f"the same batch arrived {look.repeats} times in a row within one epoch",
            "The loader restarts or reseeds each time, ignores its index, or repeats a take(1).",
            "Make the iterator and the random generator once, outside the loop. "
            "If this batch is all of the data, nothing is wrong.",
        )


def dead_units(step: int, before: Look, look: Look) -> Iterator[Notice]:
    """Units do come back to life, so two looks must agree."""
    lasting = [name for name in look.dead_layers() if name in before.dead_layers()]
    if lasting and look.telling:
        counts = look.dead_layers()
        layers = listed(
            f"{counts[name][0]:,} of {counts[name][1]:,} in {name!r}" for name in lasting
        )
        yield Notice(
            "dead-units",
            step,
            f"ReLU units give 0 for every sample: {layers}",
            "A large update or unscaled inputs drove them below 0, where no gradient reaches them.",
            "Lower the learning rate and scale the inputs, or use leaky_relu. "
            "Put no ReLU on an output that holds logits.",
            lasting[0],
        )


def collapsed_outputs(step: int, before: Look, look: Look) -> Iterator[Notice]:
    """Outputs that start close together and are drawing apart have not collapsed."""
    earlier = before.constant_outputs()
    for index, spread in look.constant_outputs().items():
        if look.telling and index in earlier and spread <= 2 * earlier[index]:
            which = f"output {index}" if look.outputs[1:] else "the output"
            yield Notice(
                "collapsed-outputs",
                step,
                f"{which} is {listed(map(brief, look.outputs[index].tolist()))} for every input",
                "Nothing of the input reaches it: units before it are dead or saturated, "
                "or the weights began at 0.",
                "Lower the learning rate, scale the inputs, and check the initialisers and the "
                "last activation.",
            )


def is_flat(stretches: Sequence[Stretch]) -> bool:
    """Whether the loss has stopped falling, other than in a warm-up of the learning rate."""
    if len(stretches) < 2:
        return False
    before, last = stretches[-2:]
    warming = last.learning_rate > before.learning_rate
    return not warming and before.loss - last.loss < SLOWEST_FALL * abs(before.loss)


def stuck_loss(stretches: Sequence[Stretch], before: Look, look: Look) -> Iterator[Notice]:
    """A converged loss is flat too. A stuck one is also no better than a constant answer's."""
    if not is_flat(stretches):
        return
    last = stretches[-1]
    seen = f"the loss is {brief(last.loss)} and has hardly fallen since step {stretches[-2].end:,}"
    if all(stretch.learning_rate <= STILL_LEARNING_RATE for stretch in stretches):
        cause = f"The learning rate is {last.learning_rate:g}, so the weights hardly move."
        yield Notice("stuck-loss", last.end, seen, cause, "Raise it, or mend its schedule.")
    elif all(skill is not None and skill < LEAST_SKILL for skill in (before.skill(), look.skill())):
        yield Notice(
            "stuck-loss",
            last.end,
            f"{seen}; one constant answer would do as well",
            "The learning rate is far too high or too low, the labels are unscaled or out of step "
            "with the inputs, or no gradient reaches the weights.",
            "Try to overfit one batch, at ten times and a tenth of the learning rate. "
            "If that works, look at the labels.",
        )


def unbalanced_weights(step: int, model: Any) -> Iterator[Notice]:
    """Initialisers give each kernel a gain near 1: it keeps the size of what passes through."""
    kernels = [
        (layer, weight)
        for layer, weight in owners(model)
        if weight.name == "kernel" and weight.trainable and not hasattr(layer, "depth_multiplier")
    ]
    if len(kernels) < 2:
        return
    gains = [float(tf.norm(cells(weight))) / math.sqrt(weight.shape[-1]) for _, weight in kernels]
    worst = int(np.argmax(gains))
    usual = float(np.median(np.delete(gains, worst)))
    if gains[worst] > UNBALANCED * max(usual, 1):
        name = kernels[worst][0].name
        yield Notice(
            "unbalanced-weights",
            step,
            f"the weights of {name!r} multiply its input by about {brief(gains[worst])}, "
            f"against {brief(usual)} in the other layers",
            "Its initialiser is too wide, an update blew up, or it is making up for unscaled "
            "inputs or labels.",
            "Use the default initialiser, scale inputs and labels, and set clipnorm.",
            name,
        )
