"""What near-duplicates finds in ciFAIR, Fashion-MNIST and the simulated arrays workload.

    python -m benchmarks.near_duplicates [--work DIR] [--fashion DIR]

ciFAIR (Barz and Denzler) is read from DATACHECK_REAL_DATA. Fashion-MNIST (Zalando Research) is
read from where Debian's package dataset-fashion-mnist puts it.
"""

import argparse
import csv
import gzip
import os
import tempfile
from pathlib import Path

import numpy as np

import datacheck
from benchmarks.workloads import made


def flagged(*splits):
    report = datacheck.audit(*splits, select="near-duplicates")
    assert report.is_complete, report.checks
    if not report.findings:
        return set(), "passed"
    [finding] = report.findings
    return set(finding.samples.tolist()), finding.severity


def cifair(folder):
    with (folder / "pairs.csv").open() as pairs:
        names = {folder / row["test_file"] for row in csv.DictReader(pairs)}
    listed = {at for at, path in enumerate(sorted(folder.glob("test/*/*.jpg"))) if path in names}
    found, verdict = flagged(folder)
    return (
        f"{len(found & listed)} of {len(listed)} pairs, {len(found - listed)} unlisted; {verdict}"
    )


def fashion(folder):
    paths = (folder / f"{name}-images-idx3-ubyte.gz" for name in ("train", "t10k"))
    stored = (gzip.decompress(path.read_bytes()) for path in paths)
    train, test = (np.frombuffer(each, "u1", offset=16).reshape(-1, 28, 28) for each in stored)
    found, verdict = flagged(train, test)
    return f"{len(found)} of {len(test):,} flagged ({len(found) / len(test):.2%}); {verdict}"


def arrays(folder):
    (found, verdict), noisy = flagged(folder), set(range(200, 400))
    return f"{len(found & noisy)} of 200 noisy copies, {len(found - noisy)} others; {verdict}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "datacheck")
    parser.add_argument("--fashion", type=Path, default="/usr/share/datasets/fashion-mnist")
    arguments = parser.parse_args()
    real = Path(os.environ.get("DATACHECK_REAL_DATA", "."))
    for name, score, folder in (
        ("ciFAIR", cifair, real / "cifar10_cifair"),
        ("Fashion-MNIST", fashion, arguments.fashion),
        ("arrays", arrays, made("arrays", arguments.work)),
    ):
        print(f"{name}: {score(folder) if folder.exists() else f'not found in {folder}'}")


if __name__ == "__main__":
    main()
