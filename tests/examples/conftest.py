from importlib import import_module
from pathlib import Path

import pytest

import datacheck

pytest.importorskip("tensorflow")


@pytest.fixture
def example(monkeypatch, tmp_path):
    """Import a module of examples/, as its scripts do, and work in an empty folder."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.chdir(tmp_path)
    return import_module


@pytest.fixture
def refusal(tmp_path):
    """Run an example that must be refused, and return its errors by check."""

    def run(module, command):
        with pytest.raises(datacheck.AuditFailed) as refused:
            module.main(command.split())
        assert not [*tmp_path.rglob("*.keras"), *tmp_path.rglob("checkpoint*")]
        assert refused.value.report.is_complete
        return {each.check: each for each in refused.value.report.findings if each.blocks(False)}

    return run
