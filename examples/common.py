"""What the two examples share: their command line, and the config file that they write."""

import argparse
import os
import sys
from pathlib import Path

from rich.console import Console

import datacheck

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
console, quiet = Console(highlight=False), Console(quiet=True)


def parser(about, name, mistakes):
    parser = argparse.ArgumentParser(
        description=about, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, metavar="DIR", default=Path("runs", name))
    parser.add_argument("--epochs", type=int, metavar="N", help="in place of the config's")
    parser.add_argument("--mistake", choices=mistakes, help="replay one of the original mistakes")
    parser.add_argument(
        "--waive", nargs="+", default=[], metavar="CHECK", help="let it through, to see the harm"
    )
    return parser


def new_folder(out):
    """The next free one of `out/1`, `out/2` and so on."""
    folder = next(path for number in range(1, 10**6) if not (path := out / str(number)).exists())
    folder.mkdir(parents=True)
    return folder


def waivers(checks):
    return [{"check": check, "reason": "The mistake is replayed on purpose."} for check in checks]


def write_config(name, folder, edits, waivers):
    """Copy an example's config into the folder, with the edits that a mistake makes."""
    text = Path(__file__).with_name(name).read_text()
    for right, wrong in edits.items():
        assert right in text, f"{name} no longer holds {right!r}"
        text = text.replace(right, wrong)
    for waiver in waivers:
        text += '\n[[waive]]\ncheck = "{check}"\nreason = "{reason}"\n'.format(**waiver)
    (folder / "datacheck.toml").write_text(text)
    return folder / "datacheck.toml"


def train(config, options, **settings):
    if options.epochs is not None:
        settings["epochs"] = options.epochs
    return datacheck.train(config, **settings)


def exit_after(main):
    """With the statuses of `datacheck train`."""
    try:
        main()
    except datacheck.AuditFailed:
        sys.exit("Training was refused, since the audit did not pass.")
    except datacheck.NumericsError as stop:
        sys.exit(f"Training was stopped: {stop}")
    except (datacheck.UsageError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
