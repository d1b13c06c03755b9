"""Places in the user's code."""

import inspect
import sysconfig
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from datacheck.sources.loader_facts import Call

_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[2]) + "/", "<frozen")


def is_users(file: str) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not is_installed and not file.startswith(_LIBRARIES)


def place(file: str, line: int | None) -> str:
    with suppress(ValueError):
        file = str(Path(file).relative_to(Path.cwd()))
    return f"{file}:{line}"


def definition(function: Any) -> Call | None:
    """Of a function, a method or a running generator, if the user wrote it."""
    code = getattr(function, "gi_code", None) or getattr(inspect.unwrap(function), "__code__", None)
    if code is None or not is_users(code.co_filename):
        return None
    name = code.co_qualname.rpartition("<locals>.")[2]
    return Call(name, place(code.co_filename, code.co_firstlineno))


def raised_at(error: BaseException) -> Call | None:
    frames = [each for each in traceback.extract_tb(error.__traceback__) if is_users(each.filename)]
    if not frames:
        return None
    return Call(frames[-1].line or frames[-1].name, place(frames[-1].filename, frames[-1].lineno))


def described(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    # TensorFlow and torch wrap a worker's error in a traceback of their own.
    said = next((line for line in reversed(lines) if "Error: " in line), "".join(lines[:1]))
    at = f" at {call.place}" if (call := raised_at(error)) else ""
    return f"{type(error).__name__}{at}: {said[:300]}"
