import subprocess
import sys
from pathlib import Path


def test_under_mirrored_strategy():
    """In a new process, as TensorFlow divides the CPU only before its first operation."""
    tests = Path(__file__).with_name("on_two_replicas.py")

    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", tests], capture_output=True, text=True
    )

    assert run.returncode == 0, run.stdout + run.stderr
