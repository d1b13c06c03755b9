"""Functions that build data, given in Python or named as `module.py:function`."""

import glob
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from datacheck.errors import DatacheckError, UsageError, unknown
from datacheck.sources.live.code import described

_NAMED = re.compile(r"(.+\.py):([^\W\d]\w*)")
_sources: dict[Path, bytes] = {}


def built(function: Callable[[], Any]) -> Any:
    name = getattr(function, "__name__", "the function")
    with _running(name):
        data = function()
    if data is None:
        raise UsageError(f"{name} returned None: it must return the data")
    return data


def is_named(data: object) -> bool:
    return isinstance(data, str) and bool(_NAMED.fullmatch(data)) and not Path(data).exists()


def named(path: str) -> Any:
    """Import the file, and give what it defines under the name."""
    file, _, name = path.rpartition(":")
    # The config escapes its own folder as it would for a pattern.
    found = [file] if Path(file).is_file() else glob.glob(file)  # noqa: PTH207
    if len(found) != 1:
        raise UsageError(f"there is no file {file}")
    return defined(Path(found[0]), name)


def defined(file: Path, name: str) -> Any:
    module = _module(file.resolve())
    if not hasattr(module, name):
        own = [key for key, each in vars(module).items() if _is_defined_in(module, each)]
        raise unknown("function", name, own)
    return getattr(module, name)


def _is_defined_in(module: ModuleType, value: object) -> bool:
    return getattr(value, "__module__", None) == module.__name__


def _module(file: Path) -> ModuleType:
    """Once for all splits, and under its own name if that is free, so that workers find it."""
    name, source = file.stem, file.read_bytes()
    while name in sys.modules or name in sys.stdlib_module_names:
        if getattr(sys.modules.get(name), "__file__", None) == str(file):
            if _sources.get(file, source) == source:
                return sys.modules[name]
            break  # It was edited since this process last loaded it.
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(file.parent) not in sys.path:
        sys.path.insert(0, str(file.parent))
    try:
        with _running(file.name):
            # Not by its loader, whose cached bytecode may be stale.
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    _sources[file] = source
    return module


@contextmanager
def _running(name: str) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))  # Reports own stdout.
        if "tensorflow" in sys.modules:
            from datacheck.sources.live.tfdata.sites import noting_sites

            stack.enter_context(noting_sites())
        try:
            yield
        except DatacheckError:
            raise
        except (Exception, SystemExit) as error:  # An exit with status 0 must not read as a pass.
            raise UsageError(f"{name} raised {described(error)}") from error
