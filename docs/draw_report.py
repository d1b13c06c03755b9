"""Draw the README's picture: `python docs/draw_report.py [FILE]`.

It is a real audit of a satellite image (Met Office, from iris-sample-data) that was cut into
overlapping patches, given NaN for its masked cells, and split at random.
"""

import io
import re
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import iris_sample_data
import netCDF4
import numpy as np
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

import datacheck
from datacheck.reports import terminal

DATA = "patches"
COLOURS = ["181c25", "ff7085", "4cc88d", "f0b541", "6ea3ff", "bd9bf5", "6fd3e0", "e4e7ee"]


def write_patches(folder: Path) -> None:
    with netCDF4.Dataset(Path(iris_sample_data.path, "toa_brightness_stereographic.nc")) as file:
        image = file["data"][:].filled(np.nan)
    patches = np.lib.stride_tricks.sliding_window_view(image, (16, 64))[::4, ::8]
    patches = np.random.default_rng(0).permutation(patches.reshape(-1, 16, 64))
    folder.mkdir()
    for name, part in zip(("train", "test"), np.split(patches, [740]), strict=True):
        np.savez(folder / name, infrared=part, label=(part < 265).mean(axis=(1, 2)) > 0.3)


def drawn() -> str:
    with TemporaryDirectory() as folder, chdir(folder):
        write_patches(Path(DATA))
        report = datacheck.audit(DATA)
    console = Console(file=io.StringIO(), width=96, record=True, force_terminal=True)
    console.print(Text.assemble(("$ ", "dim"), (f"datacheck audit {DATA}", "bold")))
    terminal.show(report, console)
    colours = [tuple(bytes.fromhex(each)) for each in COLOURS]
    theme = TerminalTheme(colours[0], colours[-1], colours)
    picture = console.export_svg(title="", theme=theme, unique_id="report")
    # rich's template fetches a font, and names its own site in a comment.
    picture = re.sub(r"\s*(@font-face \{.*?\}|<!--.*?-->)", "", picture, flags=re.S)
    return picture.replace("Fira Code,", "Menlo, Consolas, 'DejaVu Sans Mono',")


if __name__ == "__main__":
    file = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("report.svg")
    file.write_text(drawn(), "utf-8")
