"""A progress bar on stderr, for work that turns out to be long."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock, Timer

_QUIET_SECONDS = 1.0


@contextmanager
def progress_on_terminal() -> Iterator[Callable[[int, float], None]]:
    """Yields a function that takes newly read samples and the newly finished share of the work."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda samples, share: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

    class Stderr(Console):
        def show_cursor(self, show: bool = True) -> bool:
            return False  # Ctrl-C ends the audit at once, and would leave a hidden cursor hidden.

    columns = SpinnerColumn(), "{task.description}", BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Stderr(stderr=True), transient=True, redirect_stdout=False)
    task, lock, read, done = bar.add_task("starting", total=None), Lock(), 0, 0.0

    def advance(samples: int, share: float) -> None:
        nonlocal read, done
        with lock:
            read, done = read + samples, done + share
            doing = "checking" if done > 1 - 1e-9 else "read"
            bar.update(task, total=1.001, completed=done, description=f"{doing} {read:,} samples")

    timer = Timer(_QUIET_SECONDS, bar.start)
    timer.start()
    try:
        yield advance
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
