"""Reports that go to a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from datacheck.errors import UsageError


def check_place(file: Path, is_earlier: Callable[[Path], bool]) -> None:
    """A report takes the place only of an earlier one, so that a slip cannot cost any data."""
    if not file.parent.is_dir():
        raise UsageError(f"no such folder: {file.parent}")
    if file.exists() and not (file.is_file() and (not file.stat().st_size or is_earlier(file))):
        raise UsageError(f"{file} holds other data, and is not overwritten")


@contextmanager
def drafting(file: Path) -> Iterator[Path]:
    """Yields a file to write, which takes its name only once it is whole."""
    with TemporaryDirectory(prefix=".partial-", dir=file.parent) as folder:
        yield (draft := Path(folder, file.name))
        draft.replace(file)
