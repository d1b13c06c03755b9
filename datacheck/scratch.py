"""A temporary folder that does not outlive this process, however that ends."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

#: Its input ends when this process does, even by SIGKILL or a crash.
_SWEEPER = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def scratch_folder(prefix: str, home: Path | None = None) -> Iterator[Path]:
    folder = Path(mkdtemp(prefix=prefix, dir=home)).resolve()
    command = [sys.executable, "-I", "-S", "-c", _SWEEPER, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield folder
