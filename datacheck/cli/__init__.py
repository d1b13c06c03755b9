"""The `datacheck` command. A subcommand is a module here with `add_arguments` and `run`.

Each imports what it needs only when it runs, so that `--help` is quick.
"""

import argparse
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from datacheck import __version__
from datacheck.errors import UsageError
from datacheck.memory import keep_heap
from datacheck.plugins import modules_in
from datacheck.wording import printable

_COULD_NOT = 2
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def launch() -> NoReturn:
    """Run as a program. What is set here would be wrong for a caller of `main`."""
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # The report names what is wrong; libraries only mutter.
    if sys.argv[1:2] == ["audit"]:
        # An audit leaves nothing to tidy, and Python would wait for a library call to return.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The scan has threads of its own.
        keep_heap()
    else:
        # A scheduler ends a job with this, and there may be scratch files to delete.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A table's many columns make many small objects, and none of them is garbage.
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()  # Nor is it worth collecting on the way out.
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        parsed = _parser().parse_args(arguments)
        status: int = parsed.run(parsed)
        sys.stdout.flush()
    except UsageError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        _fail("interrupted")
        os._exit(_INTERRUPTED)  # A thread inside a library call would hold up a normal exit.
    except OSError as error:
        # Python flushes stdout again on exit, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return _COULD_NOT if isinstance(error, BrokenPipeError) else _fail(str(error))
    except Exception as error:
        if os.environ.get("DATACHECK_DEBUG"):
            raise
        return _fail(f"{type(error).__name__}: {error} (DATACHECK_DEBUG=1 shows where)")
    return status


def _fail(message: str) -> int:
    print(f"datacheck: {printable(message)}", file=sys.stderr, flush=True)
    return _COULD_NOT


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="datacheck",
        description="Find the data bugs that silently ruin ML training.",
        epilog="Exit status: 0 passed, 1 the data failed, 2 the work could not be done.",
    )
    parser.add_argument("--version", action="version", version=f"datacheck {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (module for module in modules_in(__name__) if hasattr(module, "run")):
        name, about = module.__name__.rpartition(".")[2], (module.__doc__ or "").strip()
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser
