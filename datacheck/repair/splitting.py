"""Write the data as `train/`, `val/` and `test/`, in its own format."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from datacheck.arrays import Array
from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.options import Options, parse_fields
from datacheck.repair.copying import Copier
from datacheck.repair.division import divide
from datacheck.repair.inventory import Inventory
from datacheck.repair.output import absolute, drafted
from datacheck.repair.patches import Patches
from datacheck.repair.placement import Output, Placement
from datacheck.repair.request import Location, Paths, Written, destination, request_of
from datacheck.repair.settings import Splitting, splitting_of
from datacheck.repair.survey import Survey
from datacheck.sources.dataset import Dataset


def split(
    data: Paths = None, *, out: Location, config: Location | None = None, **options: Any
) -> Written:
    """Split files into the new folder `out`, as `datacheck split` does.

    `options` are those of the command line, with underscores: `val=0.2, group="patient"`.
    """
    return run_split(*request_of({"train": data}, config, Splitting, options), out)


def run_split(config: Config, asked: Mapping[str, Any], out: Location) -> Written:
    settings = replace(splitting_of(config), **parse_fields(Splitting, asked, "option"))
    options, folder = Options.parse(config.options), destination(config, out)
    if options.validation_split:
        raise UsageError("validation_split is Keras's own cut: give the share as val")
    survey = Survey.of(Dataset.open(config.paths, options), options)
    inventory = Inventory.of(survey.scan)
    division = divide(survey, settings)
    names = _names(inventory)

    outputs = dict[Output, Array](division.members.items())
    placement = Placement(inventory, outputs, settings.shuffle)
    with drafted(folder) as (draft, scratch):

        def target(side: Output, file: Path, name: str) -> Path:
            return draft / str(side) / names[file].with_name(name)

        Copier(placement, Patches(inventory, scratch), target).copy(scratch)
    sizes = {name: len(members) for name, members in division.members.items()}
    return Written(folder, sizes, division.notes + placement.notes + inventory.notes)


def _names(inventory: Inventory) -> dict[Path, Path]:
    """Each file's path below its split's folder, or from higher up if that is not its alone."""
    names: dict[Path, Path] = {}
    for sources in inventory.scan.dataset.splits.values():
        files = [file for source in sources for file in source.files]
        own = {file.path: Path(*file.folders, file.path.name) for file in files}
        if len(set(own.values())) < len(own):
            root = os.path.commonpath([*map(absolute, own)])
            own = {path: absolute(path).relative_to(root) for path in own}
        names |= own
    return names
