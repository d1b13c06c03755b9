"""A wide table is read in its own way, and a fault in every column costs no read for each."""

from threading import Event

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from datacheck import audit
from datacheck.scan.split import Split
from datacheck.scan.work.threads import map_shards
from datacheck.sources.block import Block
from datacheck.sources.formats import parquet
from tests.reading import read_files

ROWS = 200


@pytest.fixture
def path(rng, tmp_path):
    kinds = [
        lambda: pa.array(rng.normal(size=ROWS), mask=rng.random(ROWS) < 0.1),
        lambda: pa.array(rng.integers(100, size=ROWS, dtype=np.uint8)),
        lambda: pa.array(rng.choice(["a", "b"], ROWS)).dictionary_encode(),
        lambda: pa.array(np.arange(ROWS).astype("datetime64[s]")),
        lambda: pa.nulls(ROWS),
    ]
    names = [*(f"c.{index}" for index in range(298)), "c", "c"]
    table = pa.table([kinds[index % 5]() for index in range(300)], names)
    plain = {"compression": "none", "write_page_checksum": True}
    pq.write_table(table, tmp_path / "wide.parquet", ROWS // 2, **plain)
    return tmp_path / "wide.parquet"


def test_a_few_columns_at_a_time_give_the_same_as_all_at_once(path, monkeypatch):
    read_whole, groups = parquet._whole, []
    monkeypatch.setattr(parquet, "_whole", lambda *given: groups.append(1) or read_whole(*given))
    whole = audit(path, select=["missing-values"]).splits["data"]
    monkeypatch.setattr(parquet, "COLUMNS_AT_ONCE", 1000)
    streamed = audit(path, select=["missing-values"]).splits["data"]

    assert (len(groups), whole.samples, len(whole.features)) == (2, ROWS, 300)
    assert whole == streamed


def test_a_changed_value_costs_only_its_row_group(path):
    value = np.float64(pq.ParquetFile(path).read(["c.295"])[0].drop_null()[-1].as_py())
    path.write_bytes(path.read_bytes().replace(value.tobytes(), (-value).tobytes(), 1))

    got = read_files(parquet, path)

    assert [(damage.records, damage.at) for damage in got.damage] == [(100, "row 100")]
    assert got.size == 100


def test_respelt_columns_are_located_in_one_read(rng, monkeypatch):
    revisit, reads = Split.revisit, []
    monkeypatch.setattr(Split, "revisit", lambda *given: reads.append(1) or revisit(*given))
    train, test = (
        pa.table({f"c{index}": rng.choice(words, ROWS) for index in range(20)})
        for words in (["cat", "dog"], ["cat", "DOG"])
    )

    findings = audit(train, test=test, select=["split-mismatch"]).findings

    assert (len(findings), len(reads)) == (20, 1)
    for each in findings:
        assert np.array_equal(each.samples, np.flatnonzero(test[each.feature].to_numpy() == "DOG"))


def test_an_idle_thread_reads_the_next_block():
    was_read = [Event() for _ in range(3)]

    def shard():
        for size, event in enumerate(was_read, 1):
            event.set()
            yield Block({}, size)

    def work(_, stream):
        return [(block.size, was_read[min(block.size, 2)].wait(60)) for block in stream]

    [(_, found)] = map_shards(work, [(0, shard)], threads=2)

    assert found == [(1, True), (2, True), (3, True)]
