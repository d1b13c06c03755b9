"""What a run is asked to do. Mistakes in it are found before any data is read."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from datacheck.checks import require_known
from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.repair.function import find
from datacheck.repair.settings import Preparation, Splitting, parsed
from datacheck.training.pipeline import folder
from datacheck.training.pipeline.settings import MODELS, Settings

_VAL_SHARE = 0.1
#: Keys that do not bear on the epochs already trained, so a resumed run may change them.
_FREE = ("out", "epochs", "patience", "layer_statistics", "tensorboard", "workers", "strict")


@dataclass(frozen=True)
class Job:
    config: Config
    settings: Settings
    home: Path  #: to which the config's paths are relative
    earlier: Path | None = None  #: the run to resume
    function: Callable[..., Any] | None = None  #: that builds the user's own model

    @classmethod
    def read(
        cls,
        file: str | os.PathLike[str] | None,
        overrides: Mapping[str, Any],
        resume: bool | str | os.PathLike[str],
    ) -> Job:
        config = Config.find() if file is None else Config.load(file)
        if config.file is None:
            raise UsageError("there is no datacheck.toml here: name the config file")
        try:
            config, settings = _settled(config, overrides)
        except UsageError as error:
            raise UsageError(f"{config.file}: {error}") from None
        assert config.file is not None
        job = cls(config, settings, config.file.parent)
        job._require_apart()
        for package, is_needed in (("tensorflow", True), ("tensorboard", settings.tensorboard)):
            if is_needed and find_spec(package) is None:
                raise UsageError(f"training needs {package}: install datacheck's extra [train]")
        if resume is not False:
            earlier = folder.last_resumable(job.out) if resume is True else Path(resume)
            job = replace(job, earlier=earlier)
            job._require_unchanged()
        if settings.model not in MODELS:
            job = replace(job, function=find(settings.model, job.home))
        return job

    @property
    def out(self) -> Path:
        return self.home / Path(self.settings.out).expanduser()

    def tables(self) -> dict[str, Any]:
        """The config in force, with its defaults, as JSON would read it back."""
        stages = self.config.stages
        tables = {
            "data": asdict(Options.parse(self.config.options)),
            "prepare": asdict(parsed(Preparation, stages["prepare"], "prepare")),
            "split": asdict(parsed(Splitting, stages["split"], "split")),
            "train": asdict(self.settings),
        }
        return dict(json.loads(json.dumps(tables, default=str)))

    def _require_apart(self) -> None:
        for path in (Path(path) for paths in self.config.paths.values() for path in paths):
            if self.out.resolve().is_relative_to(path.resolve()):
                raise UsageError(f"{self.out} lies inside the data, {path}: choose another out")

    def _require_unchanged(self) -> None:
        assert self.earlier is not None
        before = folder.read_record(self.earlier)["config"]
        if not any(self.earlier.glob(folder.checkpoint_name("*"))):
            raise UsageError(f"there is nothing to resume: {self.earlier} finished no epoch")
        for title, table in self.tables().items():
            for key, value in table.items():
                if key not in _FREE and (old := before[title].get(key, value)) != value:
                    raise UsageError(
                        f"{self.earlier} cannot be resumed: {key} in [{title}] "
                        f"was {json.dumps(old)}, and is now {json.dumps(value)}"
                    )


def _settled(config: Config, overrides: Mapping[str, Any]) -> tuple[Config, Settings]:
    if not config.paths:
        raise UsageError("there is no data: name it in the [data] table")
    require_known([waiver.check for waiver in config.waivers])
    audited = config.options.get("batch_size")
    table = {"batch_size": audited} | config.stages["train"]
    if audited not in (None, table["batch_size"]):
        raise UsageError("[data] and [train] give different values of batch_size")
    settings = Settings.parse(table | dict(overrides))
    # The gate runs every check, on batches as the pipeline really makes them.
    options = {k: v for k, v in config.options.items() if k not in ("select", "ignore")}
    options |= {"batch_size": settings.batch_size, "interleave": 1}
    split = {"val": _VAL_SHARE} | config.stages["split"]
    parsed(Preparation, config.stages["prepare"], "prepare")
    parsed(Splitting, split, "split")
    return replace(config, options=options, stages=config.stages | {"split": split}), settings
