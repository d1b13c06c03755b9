"""Time whole audits beside their rivals, in turn within one run.

python -m benchmarks.audit FOLDER [WORKLOAD ...] [--peers FOLDER] [--scales 1 10]

The workloads are written into FOLDER the first time, and take about 2 GB. The peers' folder holds
an environment for each, named as in PEERS; without it, only the hand-written scripts run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

DATACHECK = [sys.executable, "-m", "datacheck"]
RIVALS = {
    "patches": ["tfdata_script", "tfdv"],
    "records": ["tfdata_script", "tfdv"],
    "table": ["polars_script", "tfdv"],
    "arrays": ["numpy_script"],
    "images": ["imagededup_phash", "cleanvision_lab"],
}
#: Each peer's environment.
PEERS = {"tfdv": "tfdv", "imagededup_phash": "imagededup", "cleanvision_lab": "cleanvision"}


def timed(command):
    """Wall seconds and peak resident megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    allowed = (0, 1) if "datacheck" in command else (0,)
    if os.waitstatus_to_exitcode(status) not in allowed:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def race(title, commands, rounds):
    """A first run of the audit warms the page cache and the compiled code, and is not counted."""
    timed(next(iter(commands.values())))
    runs = [[timed(command) for command in commands.values()] for _ in range(rounds)]
    seconds = [median(time for time, _ in column) for column in zip(*runs, strict=True)]
    for name, taken, (_, resident) in zip(commands, seconds, runs[-1], strict=True):
        ratio = taken / seconds[0]
        print(f"{title:<10} {name:<18} {taken:6.2f} s {resident:6.0f} MB {ratio:6.2f}x", flush=True)


def workload(name, root, scale=1):
    """Made in another process, whose memory the timed ones then do not inherit."""
    code = f"from benchmarks.workloads import made; print(made({name!r}, {root!r}, {scale}))"
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def start(root, rounds):
    small = [*DATACHECK, "audit", workload("table", root, 0.001)]
    race("--help", {"datacheck": [*DATACHECK, "--help"]}, rounds)
    race("small", {"datacheck": small}, rounds)
    for name in RIVALS:
        with tempfile.TemporaryDirectory() as empty:
            audit = [*DATACHECK, "audit", workload(name, root, 0.1)]
            seconds, _ = timed(["env", f"NUMBA_CACHE_DIR={empty}", *audit])
            print(f"first run, on a tenth of {name}: {seconds:.1f} s", flush=True)


def rivals(name, folder, peers):
    commands = {}
    for rival in (
        "reading",
        *(each for each in RIVALS.get(name, ()) if peers or each not in PEERS),
    ):
        python = f"{peers}/{PEERS[rival]}/bin/python" if rival in PEERS else sys.executable
        commands[rival] = [python, f"{Path(__file__).parent}/rivals/{rival}.py", folder]
    return commands


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("workloads", nargs="*", default=["start", *RIVALS])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers")
    parser.add_argument("--scales", type=float, nargs="+", help="race only itself, at these sizes")
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["DO_NOT_TRACK"] = "1"
    for name in arguments.workloads:
        if name == "start":
            start(arguments.folder, arguments.rounds)
            continue
        folders = {
            scale: workload(name, arguments.folder, scale) for scale in arguments.scales or [1]
        }
        commands = {f"datacheck {at:g}": [*DATACHECK, "audit", folders[at]] for at in folders}
        if not arguments.scales:
            commands |= rivals(name, folders[1], arguments.peers)
        race(name, commands, arguments.rounds)


if __name__ == "__main__":
    main()
