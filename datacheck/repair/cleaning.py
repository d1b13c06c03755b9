"""Write a repaired copy of the data in its own format, and audit it."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from datacheck.auditing import run_audit, scan_and_report
from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.options import Options, PathText, parse_fields
from datacheck.repair.copying import Copier
from datacheck.repair.division import require_one_training_split
from datacheck.repair.inventory import Inventory
from datacheck.repair.output import absolute, drafted, top_of
from datacheck.repair.patches import Patches
from datacheck.repair.placement import Placement
from datacheck.repair.repairs import CELL_CHECKS, Repairs
from datacheck.repair.request import Location, Paths, Written, destination, request_of
from datacheck.repair.settings import Cleaning
from datacheck.report import Report
from datacheck.scan.runner import Scan
from datacheck.sources.splits import split_of


def clean(
    train: Paths = None,
    val: Paths = None,
    test: Paths = None,
    *,
    out: Location,
    config: Location | None = None,
    **options: Any,
) -> Written:
    """Write a repaired copy of some files into the new folder `out`, as `datacheck clean` does.

    `options` are those of the command line, with underscores: `fill="median", drop_leaks=True`.
    The result's `report` is the audit of the copy.
    """
    splits = {"train": train, "val": val, "test": test}
    return run_clean(*request_of(splits, config, Cleaning, options), out)


def run_clean(config: Config, asked: Mapping[str, Any], out: Location) -> Written:
    settings = Cleaning(**parse_fields(Cleaning, asked, "option"))
    options, folder = Options.parse(config.options), destination(config, out)
    if settings.placeholders and not (settings.fill or settings.drop_bad):
        raise UsageError("say what to do with the placeholders: --fill or --drop-bad")
    if replace(settings, seed=0) == Cleaning():
        raise UsageError(
            "say what to repair: --fill, --drop-bad, --drop-leaks, --drop-duplicates, "
            "--remove-phantom-rain or --shuffle"
        )
    scan, report = _examine(config, options, settings)
    if split_of(absolute(folder).name)[0] and len(scan.splits) > 1 and None in config.paths:
        raise UsageError(f"{folder} names a split, so all that it holds could be taken for one")
    inventory, repairs = Inventory.of(scan), Repairs(scan, report, settings)
    members = {split: repairs.kept(split) for split in scan.splits}
    if settings.shuffle:
        if scan.training.name not in ("train", "data"):
            raise UsageError("there is no training split to shuffle")
        np.random.default_rng(settings.seed).shuffle(members[scan.training.name])
    tops = [top_of(path) for paths in config.paths.values() for path in paths]
    root = Path(os.path.commonpath([top if top.is_dir() else top.parent for top in tops]))

    with drafted(folder) as (draft, scratch):

        def target(_: str | None, file: Path, name: str) -> Path:
            return draft / absolute(file).relative_to(root).with_name(name)

        patches = Patches(inventory, scratch)
        patches.collect(repairs.menders(options.validation_split), repairs.to_mend())
        everything = np.concatenate([*members.values()])
        placement = Placement(inventory, {None: everything}, settings.shuffle)
        written = Copier(placement, patches, target).copy(scratch)

    changes = (repairs.notes + placement.notes or ["changed nothing"]) + inventory.notes
    sizes = {split: len(own) for split, own in members.items()}
    names = {absolute(file): new.relative_to(draft) for new, file in written.items()}
    given = _paths_in_copy(config, scan, root, folder, names)
    # The second audit needs the room.
    del scan, report, inventory, repairs, patches, placement, members, everything
    return Written(folder, sizes, changes, run_audit(given, options, config.waivers))


def _examine(config: Config, options: Options, settings: Cleaning) -> tuple[Scan, Report]:
    """Audit the input, with no more checks than the repairs need."""
    needed = ["unreadable-data"]
    needed += CELL_CHECKS if settings.fill or settings.drop_bad else ()
    needed += ["duplicate-samples"] * settings.drop_duplicates
    # Any check may name the partners of a leak, so for leaks all that the user chose are run.
    chosen = options.select if settings.drop_leaks else needed
    select = (*chosen, *needed) if chosen else ()
    options = replace(options, select=select, validation_split=0.0)
    scan, report = scan_and_report(config.paths, options, config.waivers)
    require_one_training_split(scan.splits)
    for name, result in report.checks.items():
        if result.status == "crashed":
            raise UsageError(f"{name} crashed, so what to repair is not known: {result.reason}")
    return scan, report


def _paths_in_copy(
    config: Config, scan: Scan, root: Path, folder: Path, names: Mapping[Path, Path]
) -> dict[str | None, list[str]]:
    """The paths that were given, moved to the copy, so that it has the same splits and classes."""
    given: dict[str | None, list[str]] = {}
    for split, paths in config.paths.items():
        moved = []
        for path in map(absolute, paths):
            if path.is_dir():
                moved.append(folder / path.relative_to(root))
            elif not path.exists():
                moved.append(Path(glob.escape(str(folder))) / path.relative_to(root))
            # A file with a new name may no longer match its pattern.
            for file in [path] if path.exists() else map(Path, _matches(path)):
                if file in names and (file == path or names[file].name != file.name):
                    moved.append(folder / names[file])
        given[split] = [PathText(each) for each in moved if each.exists() or _matches(each)]
    if list(given) == [None] and len(scan.splits) == 1 and "data" not in scan.splits:
        # Its folder may have named it.
        return {scan.training.name: given[None]}
    return given


def _matches(pattern: Path) -> list[str]:
    return glob.glob(str(pattern), recursive=True)  # noqa: PTH207 (as discovery does)
