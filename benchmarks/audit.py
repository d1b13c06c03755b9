"""Time whole audits beside their rivals, in turn within one run.

python -m benchmarks.audit FOLDER [WORKLOAD ...]

The workloads are written into FOLDER the first time, and take about 2 GB.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

DATACHECK = [sys.executable, "-m", "datacheck"]
RIVALS = {"patches": ["tfdata_script"], "records": ["tfdata_script"], "table": ["polars_script"]}


def timed(command):
    """Wall seconds and peak resident megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    allowed = (0, 1) if command[:3] == DATACHECK else (0,)
    if os.waitstatus_to_exitcode(status) not in allowed:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def race(title, commands, rounds):
    """The first round warms the page cache and the compiled code, and is not counted."""
    runs = [[timed(command) for command in commands.values()] for _ in range(rounds + 1)][1:]
    seconds = [median(time for time, _ in column) for column in zip(*runs, strict=True)]
    for name, taken, (_, resident) in zip(commands, seconds, runs[-1], strict=True):
        ratio = f"{taken / seconds[0]:6.2f}x datacheck's time" if name != "datacheck" else ""
        print(f"{title:<10} {name:<16} {taken:6.2f} s {resident:6.0f} MB {ratio}", flush=True)


def workload(name, root, scale=1):
    """Made in another process, whose memory the timed ones then do not inherit."""
    code = f"from benchmarks.workloads import made; print(made({name!r}, {root!r}, {scale}))"
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("workloads", nargs="*", default=["start", *RIVALS])
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for name in arguments.workloads:
        if name == "start":
            small = workload("table", arguments.folder, 0.001)
            race("--help", {"datacheck": [*DATACHECK, "--help"]}, arguments.rounds)
            race("small", {"datacheck": [*DATACHECK, "audit", small]}, arguments.rounds)
            continue
        folder = workload(name, arguments.folder)
        commands = {"datacheck": [*DATACHECK, "audit", folder]}
        for rival in RIVALS.get(name, ()):
            commands[rival] = [sys.executable, f"{Path(__file__).parent}/rivals/{rival}.py", folder]
        race(name, commands, arguments.rounds)


if __name__ == "__main__":
    main()
