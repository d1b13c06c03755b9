"""The findings are the same in memory, spilled to disk, and on a cluster."""

import gc
import json
import socket
import subprocess
import sys
import tempfile

import distributed
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from datacheck import UsageError, audit
from datacheck.reports import json as json_report
from datacheck.scan.work import cluster, joins
from datacheck.scan.work.joins import Keyed
from tests.fields import photographs
from tests.tfrecords import write

DASK = [sys.executable, "-m", "dask"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
#: In a module that no worker can import.
USERS_RULES = """
import pandera.pandas as pa

class Rules(pa.DataFrameModel):
    a: float = pa.Field(le=2)

    @pa.check("a", element_wise=True)
    def is_not_low(cls, value):
        return value > -2
"""


def outcome(report):
    found = json.loads(json_report.render(report))
    digests = {name: split["digest"] for name, split in found["splits"].items()}
    return found["checks"], found["findings"], digests, report.passed_over


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """A table and a set of patches, each in many files and with several faults."""
    root, rng = tmp_path_factory.mktemp("faulty"), np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(6000, 6)), columns=[*"abcdef"])
    table.iloc[5900:5950] = table.iloc[10:60].to_numpy()
    table.iloc[5950:] = table.iloc[100:150].to_numpy().round(3)
    table.iloc[300:320] = table.iloc[:20].to_numpy()
    table.loc[[7, 3000], "c"], table.loc[1000:1040, "d"] = np.nan, -9999
    table = table.assign(row_id=range(6000), label=np.arange(6000) // 100 % 2)
    field = rng.normal(size=(200, 200)).astype("f4")
    patches = np.lib.stride_tricks.sliding_window_view(field, (24, 24))[::8, ::8].reshape(
        -1, 24, 24
    )
    patches = rng.permutation(patches)[:480]
    patches[3, 4, 5] = np.inf
    for name in ("table", "patches"):
        (root / name).mkdir()
    for part in range(12):
        stem = f"{'train' if part < 10 else 'test'}-{part:02}"
        table[500 * part :][:500].to_parquet(root / "table" / f"{stem}.parquet", index=False)
        np.save(root / "patches" / f"{stem}.npy", patches[40 * part :][:40])
    return root


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """The address of `dask scheduler` with three `dask worker`s, which nothing restarts."""
    folder = tmp_path_factory.mktemp("cluster")
    contact = ["--scheduler-file", folder / "scheduler.json", *LOOPBACK]
    commands = [["scheduler", "--port", "0"]] + 3 * [["worker", "--nthreads", "1", "--no-nanny"]]
    processes = [
        subprocess.Popen([*DASK, *each, *contact], cwd=folder, **QUIET) for each in commands
    ]
    try:
        with Client(scheduler_file=contact[1], timeout=120, set_as_default=False) as client:
            client.wait_for_workers(3, timeout=120)
            yield client.scheduler.address
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.parametrize("count", [1, 2, 7])
def test_partitions_keep_every_recurring_key(rng, count):
    keys = rng.choice(rng.integers(2**64, size=300, dtype="u8"), 400)
    rows = Keyed(400, keys, np.arange(400), -np.arange(400))

    found = [part.recurring() for part in rows.partitioned(count)]

    expected = [sample for sample, key in enumerate(keys) if (keys == key).sum() > 1]
    assert sorted(np.concatenate([part.samples for part in found])) == expected
    assert all((keys[part.samples] == part.keys).all() for part in found)
    assert all((part.notes == -part.samples).all() for part in found)


@pytest.mark.parametrize("data", ["table", "patches"])
def test_spilling_changes_nothing(faulty, data, monkeypatch):
    expected = outcome(audit(faulty / data))
    monkeypatch.setattr(joins, "_PARTITION_ROWS", 1000)

    assert outcome(audit(faulty / data, memory_limit="10kB")) == expected


def test_nowhere_to_spill(faulty, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))

    assert audit(faulty / "table").findings
    with pytest.raises(UsageError, match="cannot spill to"):
        audit(faulty / "table", memory_limit=0)


@pytest.mark.parametrize(
    ("data", "checks"),
    [
        ("table", {"split-duplicates", "duplicate-samples", "missing-values", "fill-values"}),
        ("patches", {"window-overlap", "non-finite"}),
    ],
)
@pytest.mark.parametrize("options", [{}, {"validation_split": 0.2}])
def test_a_cluster_finds_the_same(faulty, scheduler, data, checks, options, monkeypatch):
    expected = audit(faulty / data, **options)
    monkeypatch.chdir(faulty)

    report = audit(data, scheduler=scheduler, **options)

    assert outcome(report) == outcome(expected)
    assert checks <= {finding.check for finding in report.findings}


@pytest.mark.parametrize(
    "name",
    ["adult", "tfrecord_taxi", "radar_bom_rainfields", "radar_eccc_phantom", "cifar10_cifair"],
)
def test_a_cluster_finds_the_same_in_real_files(real_data, scheduler, name):
    path = real_data / name

    assert outcome(audit(path, scheduler=scheduler)) == outcome(audit(path))


def test_an_audit_that_fails_leaves_no_connection(faulty, scheduler, monkeypatch):
    clients, connect = [], distributed.Client

    def noted(*arguments, **options):
        clients.append(connect(*arguments, **options))
        return clients[-1]

    monkeypatch.setattr(distributed, "Client", noted)

    with pytest.raises(UsageError, match="absent"):
        audit(faulty / "table", scheduler=scheduler, drop="absent")
    gc.collect()

    assert [client.status for client in clients] == ["closed"]


def test_a_worker_is_killed_part_way(faulty, scheduler, tmp_path, monkeypatch):
    summarise, mark = cluster._summarise, tmp_path / "killed"

    def dying(job, shard):
        import os

        if "train-07" in repr(shard) and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), 9)
        return summarise(job, shard)

    monkeypatch.setattr(cluster, "_summarise", dying)

    report = audit(faulty / "table", scheduler=scheduler)

    assert mark.exists()
    assert outcome(report) == outcome(audit(faulty / "table"))


def test_what_a_worker_passes_over_is_listed(scheduler, tmp_path, rng):
    rows = [{"x": x} for x in rng.normal(size=(300, 1024))]
    path = write(tmp_path / "data.tfrecord", [*rows, rows[0] | {"raw": bytes(range(8))}])

    assert list(audit(path, scheduler=scheduler).passed_over) == ["feature raw"]


def test_every_second_read_runs_on_a_cluster(scheduler, tmp_path, rng):
    df = pd.DataFrame(rng.normal(size=(800, 6)), columns=[*"abcdef"])
    df["label"] = df["outcome"] = np.where(df.index < 760, df.a > 0, 2)
    df["word"] = np.where(df.index < 600, "Yes", "yes") + np.where(df.b > 0, "a", "b")
    df["patient"] = rng.integers(40, size=800)
    df[:600].to_parquet(tmp_path / "train.parquet"), df[600:].to_parquet(tmp_path / "test.parquet")
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "rules.py").write_text(USERS_RULES)
    x = photographs(rng, 260, 16, 16).astype("f4")
    x[250:255], x[5] = x[10:15, :, ::-1], x[5] / 255
    np.savez(tmp_path / "own" / "images.npz", x_train=x[:240], x_test=x[240:])

    checks = set()
    for data, options in [
        (tmp_path / "*.parquet", {"schema": f"{tmp_path}/own/rules.py:Rules"}),
        (tmp_path / "own" / "images.npz", {}),
    ]:
        report = audit(data, scheduler=scheduler, **options)
        assert outcome(report) == outcome(audit(data, **options))
        checks |= {finding.check for finding in report.findings}

    assert checks >= {"schema", "class-balance", "split-mismatch", "target-leakage"}
    assert checks >= {"group-leakage", "near-duplicates", "value-scale"}


@pytest.mark.parametrize(
    ("val", "what"), [(np.ones((9, 9)), "memory"), (lambda: iter([np.ones((9, 9))]), "loader")]
)
def test_only_files_can_be_sent(faulty, val, what):
    with pytest.raises(UsageError, match=f"needs files .* val is .*{what}"):
        audit(faulty / "patches" / "train-00.npy", val, scheduler="127.0.0.1:1")


def test_an_unreachable_scheduler(faulty, command, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"

        result = command("audit", faulty / "table", "--scheduler", address)

    assert result == (2, "", f"datacheck: no Dask scheduler answers at {address}\n")
