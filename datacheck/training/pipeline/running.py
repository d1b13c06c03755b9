"""One run, stage by stage."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich.console import Console

from datacheck.errors import AuditFailed, NumericsError
from datacheck.repair import Staged, stage
from datacheck.report import Report
from datacheck.training.pipeline import admission
from datacheck.training.pipeline.display import Display
from datacheck.training.pipeline.feed import Feed
from datacheck.training.pipeline.folder import new_run, replacing, write_json
from datacheck.training.pipeline.holdout import evaluate
from datacheck.training.pipeline.job import Job
from datacheck.training.pipeline.record import Record
from datacheck.training.pipeline.seal import DataChanged

_STATUSES = {
    AuditFailed: "refused",
    DataChanged: "refused",
    NumericsError: "stopped",
    KeyboardInterrupt: "interrupted",
}


@dataclass(frozen=True)
class Run:
    folder: Path
    report: Report = field(repr=False)  #: the audit
    metrics: dict[str, Any] = field(repr=False)  #: as in metrics.json
    model: Any = field(repr=False)  #: as in model.keras


def train(
    config: str | os.PathLike[str] | None = None,
    *,
    resume: bool | str | os.PathLike[str] = False,
    console: Console | None = None,
    **settings: Any,
) -> Run:
    """Prepare, split, shuffle and audit the config's data. If it passes, train and evaluate.

    Args:
        config: The TOML file; by default, the current folder's datacheck.toml.
        resume: The folder of a run to carry on from, or True for the latest that can be.
        console: Where to print. `rich.console.Console(quiet=True)` prints nothing.
        settings: Keys of `[train]`, which override the file's.

    Raises:
        AuditFailed: The data or the model did not pass.
        DataChanged: The data is not what was audited.
        NumericsError: The guard stopped a step.
        UsageError: The work could not be done as asked.
    """
    job = Job.read(config, settings, resume)
    folder, display = new_run(job.out), Display(console or Console(highlight=False))
    record = Record(job, folder)
    try:
        with TemporaryDirectory(prefix=".staged-", dir=folder) as scratch:
            with display.busy("preparing, splitting and shuffling"):
                staged = admission.sealed(stage(job.config, Path(scratch)))
            run = _audit_and_train(job, staged, folder, record, display)
    except BaseException as error:
        record.update(status=_STATUSES.get(type(error), "failed"), reason=str(error))
        record.page()
        raise
    record.update(status="finished")
    record.page(run.metrics)
    display.evaluation(run.metrics, folder / "model.keras")
    return run


def _audit_and_train(
    job: Job, staged: Staged, folder: Path, record: Record, display: Display
) -> Run:
    settings, waivers = job.settings, job.config.waivers
    record.staging(staged)
    report = admission.audit_data(staged, waivers)
    try:
        digests = record.audit(report)
        report.raise_for_errors()
        if job.earlier:
            admission.require_same_data(digests, job.earlier)
        admission.require_validation(staged)
        with display.busy("measuring the training split"):
            feed = Feed(staged, report, settings)
        build = _builder(job, feed, record)
        model = build(settings.optimizer[0])
        report = admission.audit_model(report, model, feed, staged, waivers)
        record.audit(report)
    finally:
        display.audit(staged.notes, report)  # Once, with as many checks as could run.
    report.raise_for_errors()

    from datacheck.training.models.assembly import finished
    from datacheck.training.pipeline.trials import train_best

    record.update(model=feed.describe())
    display.model(settings.model, model.count_params(), feed)
    model, account = train_best(build, feed, job, folder, display)
    model = finished(model, feed.task, settings)
    metrics = account | evaluate(model, feed, staged, folder)
    write_json(folder / "metrics.json", metrics)
    with replacing(folder / "model.keras") as path:
        model.save(path)
    return Run(folder, report, metrics, model)


def _builder(job: Job, feed: Feed, record: Record) -> Callable[[str], Any]:
    """Gives a new compiled model for an optimizer's name."""
    import keras
    import tensorflow

    from datacheck.training.models.assembly import build

    record.versions(tensorflow, keras)
    return partial(build, feed.features, feed.task, job.settings, function=job.function)
