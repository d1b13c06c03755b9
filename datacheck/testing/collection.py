"""The configured audit as tests: one for each check of each dataset."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from datacheck.checks import catalogue
from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.testing.outcomes import Outcome, once, outcomes_of

_UNREADABLE = "unreadable-data"


class Collection:
    def __init__(self, config: pytest.Config) -> None:
        self._pytest, self._is_collected = config, False
        try:
            self.settings = _settings(config)
        except UsageError as error:
            raise pytest.UsageError(f"datacheck: {error}") from None
        assert self.settings.file
        self._path = self.settings.file.absolute()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["datacheck"] = self._folder

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> ConfigFile | None:
        if file_path != self._path:
            return None
        return ConfigFile.from_parent(parent, path=self._path, collection=self)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._is_collected |= isinstance(item, Check)

    # First, so that -k and -m apply to what this adds.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Any:
        if not self._is_collected:  # The config lies outside the paths that pytest was given.
            is_within = self._path.is_relative_to(session.config.rootpath)
            file = ConfigFile.from_parent(
                session,
                path=self._path,
                nodeid=None if is_within else self._path.name,
                collection=self,
            )
            items += session.genitems(file)
        return (yield)

    @cached_property
    def _folder(self) -> str:
        """Where pytest-xdist's workers share their audits."""
        folder = tempfile.mkdtemp(prefix="datacheck-")
        self._pytest.add_cleanup(partial(shutil.rmtree, folder, ignore_errors=True))
        return folder


class ConfigFile(pytest.File):
    def __init__(self, *, collection: Collection, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._settings = collection.settings

    def collect(self) -> Iterator[pytest.Item | pytest.Collector]:
        if self._settings.paths:
            yield from _checks(self, Audit(self, self._settings))
        for name, settings in self._settings.datasets.items():
            yield NamedDataset.from_parent(self, name=name, settings=settings)


class NamedDataset(pytest.Collector):
    def __init__(self, *, settings: Config, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._audit = Audit(self, settings)

    def collect(self) -> Iterator[pytest.Item]:
        return _checks(self, self._audit)


class Audit:
    """One dataset's audit, which runs when the first of its tests does."""

    def __init__(self, node: pytest.Collector, settings: Config) -> None:
        self._node, self._settings = node, settings

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        run = partial(outcomes_of, self._settings, self._node.nodeid)
        shared = getattr(self._node.config, "workerinput", {}).get("datacheck")
        with chdir(self._node.config.invocation_params.dir):  # A test may have left it.
            return once(Path(shared), self._node.nodeid, run) if shared else run()


class Check(pytest.Item):
    def __init__(self, *, audit: Audit, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.audit = audit
        self.add_marker("datacheck")

    def runtest(self) -> None:
        outcome, reading = (self.audit.outcomes[name] for name in (self.name, _UNREADABLE))
        self.user_properties.append(("datacheck", outcome.summary))
        # No choice of tests turns data that was not read into a pass.
        if reading.status == "failed" and not self._is_selected(_UNREADABLE):
            outcome = reading
        if outcome.status == "failed":
            pytest.fail(outcome.text, pytrace=False)
        if outcome.status == "xfailed":
            pytest.xfail(outcome.text)
        if outcome.status == "skipped":
            raise pytest.skip.Exception(outcome.text, _use_item_location=True)
        self.add_report_section("call", "warnings", outcome.text)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.nodeid.partition("::")[2]

    def _is_selected(self, name: str) -> bool:
        checks = (item for item in self.session.items if isinstance(item, Check))
        return any(check.audit is self.audit and check.name == name for check in checks)


def _checks(parent: pytest.Collector, audit: Audit) -> Iterator[Check]:
    return (Check.from_parent(parent, name=name, audit=audit) for name in catalogue())


def _settings(config: pytest.Config) -> Config:
    if named := config.option.datacheck_config:
        settings = Config.load(named)
    elif not (settings := Config.find()).file:
        settings = Config.find(config.rootpath)
    if not settings.paths and not settings.datasets:
        raise UsageError(
            f"there is nothing to audit: name paths in {settings.file or 'datacheck.toml'}"
        )
    return settings
