"""What the gate knows of a model, as plain data, so that no check imports Keras."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal

Shape = tuple[int | None, ...]
Wanted = Literal["probabilities", "logits", "margins", "rates", "values"]


@dataclass(frozen=True)
class Family:
    """What a kind of loss expects."""

    wants: Wanted  #: of the output, unless `from_logits` is set
    labels: tuple[float, float] = (-inf, inf)
    is_categorical: bool = False  #: the units of an output compete, as one distribution
    is_sparse: bool = False  #: a label is a class's number


_BINARY = Family("probabilities", (0, 1))
_CATEGORICAL = Family("probabilities", (0, 1), is_categorical=True)
_SPARSE = Family("probabilities", is_categorical=True, is_sparse=True)
#: By the name of Keras's function. Any other loss may take anything.
FAMILIES = {
    **dict.fromkeys(["binary_crossentropy", "binary_focal_crossentropy"], _BINARY),
    **dict.fromkeys(["dice", "tversky", "kl_divergence"], _BINARY),
    **dict.fromkeys(["categorical_crossentropy", "categorical_focal_crossentropy"], _CATEGORICAL),
    "sparse_categorical_crossentropy": _SPARSE,
    "sparse_categorical_focal_crossentropy": _SPARSE,
    **dict.fromkeys(["hinge", "squared_hinge"], Family("margins", (-1, 1))),
    "categorical_hinge": Family("values", (-1, 1), is_categorical=True),
    "poisson": Family("rates", (0, inf)),
    "mean_squared_logarithmic_error": Family("values", (0, inf)),
    **dict.fromkeys(["mean_squared_error", "mean_absolute_error"], Family("values")),
    **dict.fromkeys(["mean_absolute_percentage_error", "huber", "log_cosh"], Family("values")),
}
#: A label this near to a bound has only been rounded.
ROUNDING = 1e-3


@dataclass(frozen=True, kw_only=True)
class Ending:
    """The last thing that shapes a tensor's values, and the range that it leaves them."""

    #: "relu", "softmax" and so on; "linear" for none; None if unknown
    activation: str | None = None
    low: float = -inf
    high: float = inf
    layer: str | None = None
    removal: str | None = None  #: Python that takes the activation off `model`
    units: int | None = None  #: that a softmax runs over
    before: Ending | None = None  #: what a softmax or a sigmoid was given
    is_pooled: bool = False  #: the activation's values were then averaged, or the largest taken


@dataclass(frozen=True)
class Use:
    """A tensor that a cross-entropy takes inside the user's own code."""

    ending: Ending
    wants: Wanted
    is_binary: bool = False


@dataclass(frozen=True)
class Seen:
    """An output's values on one batch, for when its ending tells too little."""

    low: float
    high: float
    sums_to_one: bool


@dataclass(frozen=True, kw_only=True)
class Head:
    """One output, with its loss and its labels. Shapes are of a batch."""

    loss: str  #: a key of FAMILIES, or else the name of a loss that is not understood
    family: Family | None
    arguments: Mapping[str, Any]  #: the loss's, where they are not the defaults
    #: The Python on either side of this loss in `compile(loss=...)`; None if it is not there.
    slot: tuple[str, str] | None
    ending: Ending
    shape: Shape
    label_shape: Shape
    label: tuple[str | int, ...] | None  #: its keys within `y`; None if the step makes its own
    seen: Seen | None = None
    keeps_logits: bool = False  #: Keras's cross-entropies can reach behind the activation
    is_masked: bool = False  #: a mask, or the user's own code, may leave some labels out
    has_text_labels: bool = False
    broadcasts: bool = False  #: a custom loss sets (n,) against (n, 1)

    @property
    def wants(self) -> Wanted | None:
        if self.family is None:
            return None
        return "logits" if self.arguments.get("from_logits") else self.family.wants

    @property
    def is_categorical(self) -> bool:
        return bool(self.family and self.family.is_categorical)

    @property
    def is_sparse(self) -> bool:
        return bool(self.family and self.family.is_sparse)

    @property
    def class_axis(self) -> int:
        return int(self.arguments.get("axis", -1))

    @property
    def width(self) -> int | None:
        return self.shape[self.class_axis] if len(self.shape) > 1 else 1

    @property
    def label_code(self) -> str:
        return "y" + "".join(f"[{key!r}]" for key in self.label or ())

    def compiled_with(self, loss: str | None = None, **changes: Any) -> str:
        """Python that compiles the model again, with another loss or other arguments for this."""
        kept = dict(self.arguments) if loss is None else {}
        given = {name: value for name, value in (kept | changes).items() if value is not False}
        name = (loss or self.loss).title().replace("_", "").replace("Kl", "KL")
        call = f"keras.losses.{name}({', '.join(f'{k}={v!r}' for k, v in given.items())})"
        if self.slot is None:
            return f"# Where the model's own code makes its loss:\nloss = {call}"
        return f"model.compile(model.optimizer, {call.join(self.slot)})  # and your metrics"

    @property
    def label_range(self) -> tuple[float, float]:
        """What the loss can take, without any class that it ignores."""
        if self.family and self.family.is_sparse:
            return 0, (self.width or inf) - 1
        return self.family.labels if self.family else (-inf, inf)


@dataclass(frozen=True)
class Entry:
    """What the model does to an input before its first weights."""

    gain: float = 1.0
    offset: float = 0.0
    is_normalised: bool = False  #: straight after those weights


def input_of(feature: str, inputs: Sequence[str]) -> str | None:
    """The input that holds a feature. A lone table's columns go by their own names."""
    holders = (name for name in inputs if f"{feature}.".startswith(f"{name}."))
    return max(holders, key=len, default=inputs[0] if len(inputs) == 1 else None)


@dataclass(frozen=True, kw_only=True)
class ModelFacts:
    heads: tuple[Head, ...] = ()
    uses: tuple[Use, ...] = ()
    unseen: str = "no loss was seen"  #: why there are no heads
    failure: str | None = None  #: what the model raised when it was given a batch
    inputs: tuple[tuple[str | int, ...], ...] = ()  #: the keys of each within `x`
    labels: tuple[tuple[str | int, ...], ...] = ()  #: the keys of each within `y`
    unused: tuple[str, ...] = ()  #: inputs that the step never reads, by their names in the audit
    #: The narrowest float that the model casts each input to, by the input's name in the audit.
    casts: Mapping[str, str] = field(default_factory=dict)
    entries: Mapping[str, Entry | None] = field(default_factory=dict)  #: None if it is not plain
    integers: Mapping[str, str] = field(default_factory=dict)  #: of inputs read only as such
    #: The name and the rows of the smallest Embedding in which an input is looked up as it is.
    embeddings: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    class_weight: Mapping[int, float] | None = None
    reconstructs: bool = False  #: the labels are the inputs, as for an autoencoder
