"""Five mistakes on real data, each refused and then mended by the very fix that was printed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console, Group
from rich.text import Text

import datacheck
from datacheck.errors import UsageError
from datacheck.radar import simulate
from datacheck.report import Report
from datacheck.reports.terminal import findings, overview
from datacheck.reports.terminal.text import Code


@dataclass
class _Reading:
    """Stands in for a tf.data pipeline, so that the demo needs no TensorFlow."""

    options: dict[str, Any] = field(default_factory=dict)

    def shuffle(self, buffer: int) -> "_Reading":
        return _Reading(self.options | {"shuffle_buffer": buffer})

    def batch(self, size: int) -> "_Reading":
        return _Reading(self.options | {"batch_size": size})


@dataclass(frozen=True)
class _Mistake:
    title: str
    data: str
    check: str
    variables: dict[str, Any]
    code: str
    options: dict[str, Any] = field(default_factory=dict)
    starts_over: bool = False  #: the fix takes the mistake's place


def perform(console: Console) -> bool:
    """Whether every mistake was refused, and every fix passed."""
    if not (find_spec("iris_sample_data") and find_spec("sklearn")):
        raise UsageError("the demo's data is an extra: pip install iris-sample-data scikit-learn")
    outcomes = [_play(number, each, console) for number, each in enumerate(_mistakes(), 1)]
    console.print()
    console.rule(characters="─", style="dim")
    console.print(f"{sum(outcomes)} of {len(outcomes)} mistakes were refused, mended and passed.")
    console.print(Text.assemble("Now try your own data: ", ("datacheck audit PATH", "bold")))
    return all(outcomes)


def _play(number: int, mistake: _Mistake, console: Console) -> bool:
    console.print()
    console.rule(Text(f"{number}. {mistake.title}", "bold"), align="left", style="dim")
    console.print(Group(Text(mistake.data, "dim"), Code(mistake.code, 2), Text()), crop=False)
    refused = _audit(mistake, variables := _run(mistake.code, mistake.variables))
    errors = [finding for finding in refused.findings if finding.severity == "error"]
    console.print(Group(*findings.groups(errors), *overview.verdict(refused)), crop=False)
    fix = next((finding.fix for finding in errors if finding.check == mistake.check), None)
    if fix is None:
        return False

    mended = _audit(mistake, _run(fix, mistake.variables if mistake.starts_over else variables))
    console.print(Text("\nAfter running that fix:", "bold"), end="")
    console.print(Group(*overview.verdict(mended)))
    return mended.passed


def _run(code: str, variables: dict[str, Any]) -> dict[str, Any]:
    copies = {
        name: array.copy() for name, array in variables.items() if isinstance(array, np.ndarray)
    }
    scope = {"np": np, "datacheck": datacheck, "dataset": _Reading(), **variables, **copies}
    exec(code, scope)  # The demo's own lines, and fixes for the demo's own data.
    return scope


def _audit(mistake: _Mistake, variables: dict[str, Any]) -> Report:
    reading: _Reading = variables["dataset"]
    return datacheck.audit(
        (variables["x"], variables.get("y")), **mistake.options, **reading.options
    )


def _mistakes() -> Iterator[_Mistake]:
    import iris_sample_data
    import netCDF4
    from sklearn.datasets import load_digits

    with netCDF4.Dataset(Path(iris_sample_data.path, "toa_brightness_stereographic.nc")) as file:
        infrared = file["data"][:][None]
    with netCDF4.Dataset(Path(iris_sample_data.path, "ostia_monthly.nc")) as file:
        sea = file["surface_temperature"][:]
    digits = dict(zip("xy", load_digits(return_X_y=True), strict=True))
    about_digits = "Handwritten digits (Alpaydin and Kaynak, from scikit-learn)."
    storms = simulate.storms(60)
    dry = np.count_nonzero(storms, axis=(1, 2)).argsort()[:12]

    yield _Mistake(
        "A masked array",
        "A satellite's infrared image (Met Office, from iris-sample-data).",
        "masked-values",
        {"infrared": infrared},
        "x = np.nan_to_num(infrared)  # leaves the masked cells as they are",
    )
    yield _Mistake(
        "A mask that became NaN",
        "Monthly sea temperature (Met Office, from iris-sample-data).",
        "non-finite",
        {"sea": sea},
        "x = sea.filled(np.nan)  # as xarray and a TFRecord writer do",
    )
    yield _Mistake(
        "A broken shuffle",
        about_digits,
        "broken-shuffle",
        digits,
        "rng = np.random.default_rng(0)\n"
        "for i in range(len(x)):\n"
        "    j = rng.integers(i, len(x))\n"
        "    tmp = x[i]; x[i] = x[j]; x[j] = tmp\n"
        "    tmp = y[i]; y[i] = y[j]; y[j] = tmp",
        {"validation_split": 0.2},
        starts_over=True,
    )
    yield _Mistake(
        "Phantom rain",
        "Simulated radar frames, with simulated false echo on the dry nights.",
        "phantom-rain",
        {"frames": simulate.with_phantom_rain(storms, dry)},
        "x = frames  # and any echo counts as rain",
        {"station": (120, 120), "shuffle_buffer": len(storms)},
    )
    yield _Mistake(
        "Correlated batches",
        about_digits,
        "correlated-batches",
        digits,
        "x, y = x[y.argsort()], np.sort(y)  # stored class by class\n"
        "dataset = dataset.shuffle(100).batch(64)",
    )
