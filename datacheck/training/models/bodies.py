"""The built-in models. Each turns normalised tensors into the vector that the last layer reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from keras import layers

from datacheck.errors import UsageError
from datacheck.training.models.front import joined

if TYPE_CHECKING:
    from datacheck.training.pipeline.settings import Settings

Tensors = dict[str, Any]

#: Keras's 0.99 needs several hundred steps before validation sees the right statistics.
_MOMENTUM = 0.9


def linear(tensors: Tensors, settings: Settings) -> Any:
    return joined(list(tensors.values()))


def dense(tensors: Tensors, settings: Settings) -> Any:
    x = joined(list(tensors.values()))
    for units in settings.hidden:
        x = layers.Dense(units, "relu", kernel_initializer=settings.initialiser)(x)
        x = _dropped(x, settings)
    return x


def lstm(tensors: Tensors, settings: Settings) -> Any:
    """An LSTM reads each input along its first axis. Plain vectors join it at the dense layers."""

    def read(x: Any) -> Any:
        steps = layers.Reshape((x.shape[1], -1))(x) if len(x.shape) > 3 else x
        layer = layers.LSTM(
            settings.lstm_units, kernel_initializer=settings.initialiser, dropout=settings.dropout
        )
        return _dropped(layer(steps), settings)

    return dense(_branches(tensors, read, (2, 3, 4), "(steps, features)", settings), settings)


def cnn(tensors: Tensors, settings: Settings) -> Any:
    """Convolutions read each image. Other inputs, such as engineered ones, join them afterwards."""

    def read(x: Any) -> Any:
        x = layers.Reshape((*x.shape[1:], 1))(x) if len(x.shape) == 3 else x
        for filters in settings.filters:
            x = layers.Conv2D(
                filters, 3, 2, "same", use_bias=False, kernel_initializer=settings.initialiser
            )(x)
            x = layers.ReLU()(layers.BatchNormalization(momentum=_MOMENTUM)(x))
        return _dropped(layers.Flatten()(x), settings)

    return dense(_branches(tensors, read, (2, 3), "(rows, columns, channels)", settings), settings)


BODIES = {"linear": linear, "dense": dense, "lstm": lstm, "cnn": cnn}


def _branches(
    tensors: Tensors, read: Any, ranks: tuple[int, ...], wanted: str, settings: Settings
) -> Tensors:
    fitting = {name: read(x) for name, x in tensors.items() if len(x.shape) - 1 in ranks}
    if not fitting:
        found = ", ".join(f"{name} is {tuple(x.shape[1:])}" for name, x in tensors.items())
        raise UsageError(
            f"the {settings.model} model needs an input shaped {wanted}, but {found}; "
            "shapes = { NAME = [...] } in [train] reshapes a flat one"
        )
    return tensors | fitting


def _dropped(x: Any, settings: Settings) -> Any:
    return layers.Dropout(settings.dropout)(x) if settings.dropout else x
