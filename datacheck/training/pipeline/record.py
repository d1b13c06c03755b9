"""`run.json`: what it takes to trust a run, or to repeat it."""

from __future__ import annotations

import platform
from dataclasses import asdict
from datetime import UTC, datetime
from json import loads
from pathlib import Path
from typing import Any

import numpy as np

from datacheck import __version__
from datacheck.repair import Staged
from datacheck.report import Report
from datacheck.reports import html, json
from datacheck.reports.html import run
from datacheck.training.pipeline.folder import VERSION, replacing, write_json
from datacheck.training.pipeline.job import Job


class Record:
    """Written whole at each change, so a run that is killed leaves a true account."""

    def __init__(self, job: Job, folder: Path) -> None:
        assert job.config.file is not None
        (folder / "config.toml").write_bytes(job.config.file.read_bytes())
        self._folder, tables = folder, job.tables()
        self._content: dict[str, Any] = {}
        self._report: Report | None = None
        self.update(
            status="unfinished",
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            resumed_from=job.earlier,
            config_file=job.config.file.absolute(),
            config=tables,
            waivers=[asdict(waiver) for waiver in job.config.waivers],
            seeds={title: tables[title]["seed"] for title in ("split", "train")},
            versions={
                "datacheck": __version__,
                "python": platform.python_version(),
                "numpy": np.__version__,
            },
        )

    def update(self, **entries: Any) -> None:
        self._content |= entries
        write_json(self._folder / "run.json", self._content)

    def versions(self, *modules: Any) -> None:
        added = {module.__name__: module.__version__ for module in modules}
        self.update(versions=self._content["versions"] | added)

    def staging(self, staged: Staged) -> None:
        """The staged data is deleted after the run, so keep which samples each split held."""
        members: dict[str, Any] = staged.members
        with replacing(self._folder / "splits.npz") as path, path.open("wb") as file:
            np.savez(file, version=VERSION, **members)
        buffer = staged.options.shuffle_buffer
        self.update(prepared=staged.notes, fills=staged.fills, shuffle_buffer=buffer)

    def audit(self, report: Report) -> dict[str, str]:
        """Returns the splits' digests."""
        self._report = report
        with replacing(self._folder / "audit.json") as path:
            path.write_text(json.render(report), "utf-8")
        digests = {name: split.digest for name, split in report.splits.items()}
        self.update(digests=digests, samples={k: v.samples for k, v in report.splits.items()})
        return digests

    def page(self, metrics: dict[str, Any] | None = None) -> None:
        """For any run that got as far as its audit."""
        if self._report is not None:
            file = self._folder / "history.json"
            history = loads(file.read_text("utf-8")) if file.exists() else {}
            page = html.render(self._report, run.render(self._content, history, metrics or {}))
            html.write(page, self._folder / "report.html")
