"""A batch on disk: an .npz of plain arrays, and a JSON note of how they nest."""

import itertools
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from datacheck.errors import UsageError
from datacheck.training.hooks.batch import ROLES

VERSION = 1


def save_batch(folder: Path, step: int, batch: Any) -> Path:
    """Write a new file in `folder`, and return its path."""
    arrays: dict[str, Any] = {}
    if isinstance(batch, tuple | list) and len(batch) <= len(ROLES):
        named = zip(ROLES, batch, strict=False)
        layout: Any = {"tuple": [_encode(part, role, arrays) for role, part in named]}
    else:
        layout = _encode(batch, "x", arrays)
    folder.mkdir(parents=True, exist_ok=True)
    for copy in itertools.count(1):
        path = folder / (f"step-{step}.npz" if copy == 1 else f"step-{step}-{copy}.npz")
        try:
            file = path.open("xb")
        except FileExistsError:
            continue
        with file:
            np.savez(file, version=VERSION, step=step, layout=json.dumps(layout), **arrays)
        break
    return path


def load_batch(path: str | os.PathLike[str]) -> Any:
    """The tensors of a saved batch, nested as the model's `train_step` received them."""
    return read(path)[1]


def read(path: str | os.PathLike[str]) -> tuple[int, Any]:
    """The step and the batch."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            version = int(arrays["version"])
            if version == VERSION:
                return int(arrays["step"]), _decode(json.loads(str(arrays["layout"])), arrays)
    except (OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} is not a batch that the guard saved: {error}") from error
    raise UsageError(f"{path} has format version {version}, and this datacheck reads {VERSION}")


def _encode(part: Any, name: str, arrays: dict[str, Any]) -> Any:
    def nested(items: Any) -> list[Any]:
        return [_encode(item, f"{name}.{key}", arrays) for key, item in items]

    if part is None:
        return None
    if isinstance(part, Mapping):
        return {"dict": nested(part.items()), "keys": list(part)}
    if isinstance(part, tuple | list):
        return {"tuple" if isinstance(part, tuple) else "list": nested(enumerate(part))}
    if isinstance(part, tf.RaggedTensor):
        return {"ragged": nested((key, getattr(part, key)) for key in ("values", "row_splits"))}
    if isinstance(part, tf.SparseTensor):
        keys = ("indices", "values", "dense_shape")
        return {"sparse": nested((key, getattr(part, key)) for key in keys)}
    while name in arrays:
        name += "_"
    layout = {"array": name, "dtype": part.dtype.name}
    if part.dtype == tf.string:
        arrays[name] = np.array(part.numpy(), dtype=np.bytes_)
        # NumPy drops the zero bytes that end a string.
        layout["lengths"] = _encode(tf.strings.length(part), f"{name}.lengths", arrays)
    else:
        arrays[name] = (tf.cast(part, tf.float32) if part.dtype == tf.bfloat16 else part).numpy()
    return layout


def _decode(layout: Any, arrays: Any) -> Any:
    def nested(parts: list[Any]) -> list[Any]:
        return [_decode(part, arrays) for part in parts]

    match layout:
        case None:
            return None
        case {"dict": parts, "keys": keys}:
            return dict(zip(keys, nested(parts), strict=True))
        case {"tuple": parts}:
            return tuple(nested(parts))
        case {"list": parts}:
            return nested(parts)
        case {"ragged": parts}:
            return tf.RaggedTensor.from_row_splits(*nested(parts))
        case {"sparse": parts}:
            return tf.SparseTensor(*nested(parts))
        case {"array": name, "lengths": lengths}:
            texts, sizes = arrays[name], arrays[lengths["array"]]
            whole = [text.ljust(n, b"\0") for text, n in zip(texts.flat, sizes.flat, strict=True)]
            return tf.constant(list(map(bytes, whole)), tf.string, texts.shape)
    return tf.cast(arrays[layout["array"]], layout["dtype"])
