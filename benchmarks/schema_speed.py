"""CPU seconds of the schema commands, beside a plain audit and pandera alone. Start-up counts.

python benchmarks/schema_speed.py FOLDER    # where the simulated workloads are, or will be written
"""

import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from workloads import made

#: pandera reads no TFRecord, so it is timed on the table alone.
READ = """
import sys, pathlib, pandas, pandera.pandas as pa
frames = map(pandas.read_parquet, sorted(pathlib.Path(sys.argv[1]).iterdir()))
"""
INFER = f"{READ}pa.infer_schema(pandas.concat(frames, ignore_index=True)).to_yaml()"
VALIDATE = f"{READ}[*map(pa.DataFrameSchema.from_yaml(sys.argv[2]).validate, frames)]"


def seconds(*arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert run.returncode == 0 or (run.returncode == 1 and "audit" in arguments), run.stderr
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    for name in ("table", "patches"):
        with TemporaryDirectory() as scratch:
            data, file = made(name, sys.argv[1]), Path(scratch, "schema.yaml")
            audit = ("-m", "datacheck", "audit", data)
            commands = {
                "datacheck schema": ("-m", "datacheck", "schema", data, "--out", file),
                "audit": audit,
                "audit --schema": (*audit, "--schema", file),
                "audit --schema --select schema": (*audit, "--schema", file, "--select", "schema"),
            }
            if name == "table":
                commands["pandera: read and infer"] = ("-c", INFER, data)
                commands["pandera: read and validate"] = ("-c", VALIDATE, data, file)
            for title, command in commands.items():
                print(f"{name:8} {title:32} {seconds(*command):5.1f}", flush=True)
