import os
import sys
from pathlib import Path

import netCDF4  # noqa: F401 (before TensorFlow, which would switch its Zstandard filter off)
import numpy as np
import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real public data sets."""
    folder = os.environ.get("DATACHECK_REAL_DATA")
    if not folder:
        pytest.skip("DATACHECK_REAL_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def no_word_of_compiling():
    """It would fall to whichever test came first. test_mishaps.py looks for it in new processes."""
    from datacheck import compiling

    compiling._Announcer.has_spoken = True


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `datacheck ...` in an empty folder, and return its status, stdout and stderr."""
    from datacheck.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def seeded_frameworks():
    """A shuffle that names no seed is the same in every run, whichever tests came before."""
    if tf := sys.modules.get("tensorflow"):
        tf.random.set_seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
