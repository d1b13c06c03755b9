"""When the world interferes, the audit ends clearly and never as a pass."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from datacheck import UsageError, audit
from datacheck.checks import non_finite
from datacheck.compiling import COMPILING

AUDIT = [sys.executable, "-m", "datacheck", "audit"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and devices")


@pytest.fixture
def clean(tmp_path, rng):
    np.save(tmp_path / "x.npy", rng.normal(size=(200, 30)))
    return tmp_path / "x.npy"


def start(*arguments, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*AUDIT, *arguments], env=os.environ | environment, **pipes)


def test_ctrl_c(tmp_path):
    path = tmp_path / "huge.npy"
    np.lib.format.open_memmap(path, "w+", "f4", (2_000_000, 1000))  # sparse on disk
    process = start(path)
    while int(Path(f"/proc/{process.pid}/io").read_text().split()[1]) < 200e6:
        assert process.poll() is None
        time.sleep(0.05)

    process.send_signal(signal.SIGINT)

    out, err = process.communicate(timeout=30)
    assert (process.returncode, out) == (-signal.SIGINT, "")
    assert "Traceback" not in err


@pytest.mark.parametrize("format", ["rich", "json"])
def test_a_closed_pipe(clean, format):
    process = start(clean, "--format", format)
    process.stdout.close()

    assert process.stderr.read().replace(COMPILING, "").strip() == ""
    assert process.wait() == 2


@pytest.mark.parametrize("format", ["rich", "json"])
def test_a_full_disk(clean, format):
    with Path("/dev/full").open("w") as full:
        run = subprocess.run(
            [*AUDIT, clean, "--format", format], stdout=full, stderr=subprocess.PIPE, text=True
        )

    assert run.returncode == 2
    assert run.stderr.endswith("No space left on device\n")


def test_a_file_that_changes(clean, monkeypatch):
    def rewrite(block, plan):
        np.save(clean, np.full((201, 30), np.nan))

    monkeypatch.setattr(non_finite, "measure", rewrite, raising=False)

    with pytest.raises(UsageError, match=r"x\.npy changed while"):
        audit(clean)


def test_a_named_pipe_is_not_waited_for(clean):
    os.mkfifo(clean.with_name("more.npy"))

    assert "not a plain file" in audit(clean.parent).findings[0].message


def test_two_first_runs_at_once_and_then_a_third(clean, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    both = [start(clean, **cache), start(clean, **cache)]

    assert COMPILING in "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0]
    third = start(clean, **cache)
    assert (third.communicate()[1], third.returncode) == ("", 0)


def test_no_folder_for_the_compiled_code(clean):
    process = start(
        clean, NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator", NUMBA_CACHE_DIR="/proc/none"
    )

    assert (process.communicate()[1], process.returncode) == (f"{COMPILING}\n", 0)
