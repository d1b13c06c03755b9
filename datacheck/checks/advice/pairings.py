"""Which outputs suit which losses, and what Keras does with those that do not."""

from dataclasses import dataclass
from itertools import zip_longest

from datacheck.findings import Severity
from datacheck.model_facts import ROUNDING, Ending, Head, Shape, Use
from datacheck.wording import brief

_SQUASHES = ("softmax", "sigmoid")


@dataclass(frozen=True)
class Mismatch:
    message: str
    cause: str
    fix: str
    severity: Severity = "error"


def refusal(error: str) -> Mismatch:
    return Mismatch(
        f"the model cannot take the first batch: {error}",
        "The data's shapes, types or keys are not those of the model's inputs and outputs. "
        "A dataset may lack its .batch().",
        "# Compare these with the data's.\nmodel.summary()",
    )


def described(ending: Ending) -> str:
    if ending.activation is None:
        return "the output"
    name = {"relu": "ReLU", "linear": "output"}.get(ending.activation, ending.activation)
    return f"the {name} of {ending.layer!r}"


def without(ending: Ending, *then: str) -> str:
    removal = ending.removal or f"# Remove {described(ending)} where the model is defined."
    return "\n".join([removal, *then])


def of_shapes(head: Head) -> Mismatch | None:
    """Labels in the wrong encoding are for `invalid-labels`."""
    shapes = f"labels {_shown(head.label_shape)} and outputs {_shown(head.shape)}"
    y = head.label_code
    if head.broadcasts:
        return Mismatch(
            f"{head.loss} sets (n,) against (n, 1), which broadcasts to (n, n): {shapes}",
            "Every output is compared with every label of the batch, so the model learns the mean. "
            "Keras evens the ranks only on the way into a loss function, and not for a Loss class.",
            f"{y} = np.reshape({y}, {(-1, *head.shape[1:])})"
            if head.shape != head.label_shape
            else "# Inside the loss, keep the last axis: y_true[:, :1], not y_true[:, 0].",
        )
    if head.family is None or head.has_text_labels or is_misencoded(head):
        return None
    if head.is_categorical and head.width == 1:
        return None
    labels, outputs = _evened(head.label_shape, _per_label(head))
    if _agree(labels, outputs):
        return None
    pairs = zip_longest(reversed(labels), reversed(outputs), fillvalue=1)
    is_silent = "crossentropy" not in head.loss and all(
        1 in two or len({*two}) < 2 for two in pairs
    )
    wanted = _per_label(head)[1:]
    is_reshaped = [n for n in head.label_shape[1:] if n != 1] == [n for n in wanted if n != 1]
    return Mismatch(
        f"{shapes} {'broadcast' if is_silent else 'do not match'} in {head.loss}",
        "Keras raises no error, but compares each label with several outputs, or the reverse."
        if is_silent
        else "The last layer does not give one output for each label.",
        f"{y} = np.reshape({y}, {(-1, *wanted)})" if is_reshaped else _resized(head),
    )


def _resized(head: Head) -> str:
    advice = "# Give the model one output for each label"
    is_plain = head.slot == ("", "") and head.wants == "values"
    if len(head.shape) != 2 or len(head.label_shape) > 2 or not is_plain:
        return f"{advice}, by changing its last layer or the labels."
    units = head.label_shape[1] if len(head.label_shape) == 2 else 1
    return (
        f"{advice}: change its last layer, or add one.\n"
        f"model = keras.Sequential([model, keras.layers.Dense({units})])\n"
        + head.compiled_with().replace("model.optimizer", '"adam"')
    )


def is_misencoded(head: Head) -> bool:
    """One-hot labels for a sparse loss, or class numbers for one that wants one-hot labels."""
    if not head.is_categorical or head.width == 1:
        return False
    other = head.shape if head.is_sparse else _without_classes(head)
    fits = _agree(*_evened(head.label_shape, _per_label(head)))
    return not fits and _agree(*_evened(head.label_shape, other))


def _agree(first: Shape, second: Shape) -> bool:
    """A length that is only known when the step runs may be any."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(None in two or two[0] == two[1] for two in pairs)


def _per_label(head: Head) -> Shape:
    return _without_classes(head) if head.is_sparse else head.shape


def _without_classes(head: Head) -> Shape:
    axis = head.class_axis % len(head.shape)
    return head.shape[:axis] + head.shape[axis + 1 :]


def _evened(first: Shape, second: Shape) -> tuple[Shape, Shape]:
    """Keras drops a last axis of 1 that only one of them has."""
    if len(first) == len(second) + 1 and first[-1] == 1:
        return first[:-1], second
    if len(second) == len(first) + 1 and second[-1] == 1:
        return first, second[:-1]
    return first, second


def _shown(shape: Shape) -> str:
    return f"(n, {', '.join(map(str, shape[1:]))})".replace(", )", ",)")


def of_activation(head: Head) -> Mismatch | None:
    if head.family is None:
        return None
    ending = head.ending
    if ending.units == 1 or (head.is_categorical and head.width == 1):
        return _one_unit(head)
    before = ending.before if head.wants in ("probabilities", "logits") else None
    taker, is_binary = f"the {ending.activation} that follows", not head.is_categorical
    if before and (found := _as_logits(before, taker, is_binary)):
        return found
    if head.wants == "logits":
        return _given_probabilities(head) or _as_logits(ending, head.loss, is_binary)
    if head.wants == "probabilities":
        return _as_probabilities(head) or _wrong_squash(head)
    if head.wants == "rates" and _lowest(head) < 0:
        return Mismatch(
            f"{described(ending)} can be negative, and poisson takes its logarithm",
            "The loss is NaN as soon as one prediction falls below zero.",
            _ended_with(head, "softplus"),
            "error" if head.seen and head.seen.low < 0 else "warning",
        )
    if head.wants == "margins" and ending.low >= 0:
        return Mismatch(
            f"{described(ending)} is never negative, but {head.loss} wants -1 for one class",
            "That class never meets its margin, so the loss cannot fall to zero.",
            without(ending),
            "warning",
        )
    return None


def of_use(use: Use) -> Mismatch | None:
    if use.wants == "logits":
        return _as_logits(use.ending, "a cross-entropy in the custom loss", use.is_binary)
    if use.ending.activation != "linear":
        return None
    return Mismatch(
        f"{described(use.ending)} gives raw logits, but the custom loss expects probabilities",
        "It clips them to 0 to 1 before their logarithm, and a clipped output gets no gradient.",
        "# Inside the loss, pass from_logits=True, or apply a softmax or a sigmoid first.",
    )


def _one_unit(head: Head) -> Mismatch:
    is_softmax = head.ending.units == 1
    recompile = head.compiled_with("binary_crossentropy", from_logits=True)
    is_bare = head.ending.activation in ("linear", None)
    return Mismatch(
        f"{described(head.ending)} runs over one unit, so it is always 1"
        if is_softmax
        else f"{head.loss} is taken over one unit, so there is nothing to choose between",
        "A softmax or a categorical loss needs a unit for each class. With one unit, two classes "
        "need a binary loss.",
        without(head.ending)
        if head.wants not in ("probabilities", "logits") and is_softmax
        else recompile
        if is_bare
        else without(head.ending, recompile),
    )


def _given_probabilities(head: Head) -> Mismatch | None:
    ending = head.ending
    is_squashed = ending.activation in _SQUASHES and (ending.low, ending.high) == (0, 1)
    if not is_squashed and not (head.seen and head.seen.sums_to_one):
        return None
    is_rescued = head.keeps_logits and "focal" not in head.loss
    is_apt = ending.activation != ("sigmoid" if head.is_categorical else "softmax")
    return Mismatch(
        f"{described(ending)} gives probabilities, but {head.loss} has from_logits=True",
        "Keras reaches behind the activation for this loss, and only warns. But a reshape, a cast "
        "or another backend ends that, and code that takes them for logits squashes them twice."
        if is_rescued
        else "The loss squashes them a second time, so the model can never be confident.",
        head.compiled_with(from_logits=False) if is_apt else without(ending),
    )


def _as_logits(ending: Ending, taker: str, is_binary: bool) -> Mismatch | None:
    # Pooled ReLU maps under a softmax are a sound design, as in SqueezeNet.
    if ending.activation == "relu" and ending.low >= 0 and (is_binary or not ending.is_pooled):
        return Mismatch(
            f"{described(ending)} acts on the logits that go into {taker}",
            "Logits must be free to go negative. A ReLU stops them at zero, where it has no "
            "gradient, and a sigmoid of it is never below one half.",
            without(ending),
        )
    if ending.activation in _SQUASHES and (ending.low, ending.high) == (0, 1):
        return Mismatch(
            f"{described(ending)} gives probabilities, which {taker} squashes again",
            "Logits between 0 and 1 can never make a confident prediction.",
            without(ending),
        )
    if ending.activation and (ending.high - ending.low <= 2 or (is_binary and ending.low >= 0)):
        return Mismatch(
            f"{described(ending)} keeps the logits that go into {taker} between "
            f"{brief(ending.low)} and {brief(ending.high)}",
            "That limits the probabilities that the model can give.",
            without(ending),
            "error" if is_binary and ending.low >= 0 else "warning",
        )
    return None


def _lowest(head: Head) -> float:
    return head.seen.low if head.seen and head.ending.activation is None else head.ending.low


def _as_probabilities(head: Head) -> Mismatch | None:
    ending = head.ending
    known = ending if ending.activation else head.seen
    # The dense categorical losses divide by the sum, so any positive scores will do.
    is_normalised = head.loss.startswith("categorical") and ending.activation != "relu"
    if known is None or not (
        known.low < -ROUNDING or (known.high > 1 + ROUNDING and not is_normalised)
    ):
        return None
    if "crossentropy" not in head.loss:
        fix = _ended_with(head, "softmax" if head.loss == "kl_divergence" else "sigmoid")
    elif ending.activation in ("linear", "log_softmax", None):
        fix = head.compiled_with(from_logits=True)
    else:
        fix = without(ending, head.compiled_with(from_logits=True))
    gives = f"values from {brief(known.low)} to {brief(known.high)}"
    return Mismatch(
        f"{described(ending)} gives {'raw logits' if ending.activation == 'linear' else gives}, "
        f"but {head.loss} expects probabilities",
        "Outside 0 to 1 the loss means nothing. Keras clips a cross-entropy's input in silence, "
        "and a clipped output gets no gradient.",
        fix,
    )


def _wrong_squash(head: Head) -> Mismatch | None:
    """Both pairings learn to rank the classes, so neither is an error."""
    ending = head.ending
    apt = "softmax" if head.is_categorical else "sigmoid"
    if not head.keeps_logits or "crossentropy" not in head.loss or ending.activation == apt:
        return None
    return Mismatch(
        f"{head.loss} trains the logits for a {apt}, but predictions come from {described(ending)}",
        "Keras reaches behind the activation for this loss, so the outputs rank the classes "
        "rightly but are not the probabilities that were trained.",
        without(ending).replace("activations.linear", f"activations.{apt}"),
        "warning",
    )


def _ended_with(head: Head, activation: str) -> str:
    removal = head.ending.removal or ""
    if removal.endswith("activations.linear"):
        return removal.removesuffix("linear") + activation
    return f"# End the model with a {activation} activation, in place of any that it has."
