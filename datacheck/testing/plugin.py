"""The pytest plugin's entry point. Until it is used, it imports nothing else of datacheck's."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from datacheck.testing.assertions import Assertions


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("datacheck")
    group.addoption(
        "--datacheck", action="store_true", help="run the configured audit, one test per check"
    )
    group.addoption(
        "--datacheck-config", metavar="FILE", help="the same, with this in place of datacheck.toml"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "datacheck: a check of the configured audit")
    if config.option.datacheck or config.option.datacheck_config:
        from datacheck.testing.collection import Collection

        config.pluginmanager.register(Collection(config), "datacheck-collection")


@pytest.fixture
def datacheck(request: pytest.FixtureRequest) -> Assertions:
    """assert_clean, assert_preserves_samples and assert_trains."""
    from datacheck.testing.assertions import Assertions

    test = request.node
    return Assertions(lambda text: test.user_properties.append(("datacheck", text)), test.nodeid)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = (each for outcome in terminalreporter.stats.values() for each in outcome)
    notes = {
        str(text): None
        for report in sorted(
            (each for each in reports if getattr(each, "when", None) == "call"),
            key=lambda each: each.nodeid,
        )
        for name, text in getattr(report, "user_properties", ())
        if name == "datacheck"
    }
    if notes:
        terminalreporter.section("datacheck")
        for note in notes:
            terminalreporter.line(note)
