import numpy as np
import pytest

from datacheck import audit
from tests import tfrecords
from tests.findings import found, only


@pytest.fixture
def rows(rng):
    return [{"x": rng.normal(size=50).astype("f4")} for _ in range(30)]


def test_the_rest_is_audited_and_records_keep_their_numbers(tmp_path, rows):
    rows[20]["x"][0] = np.nan
    tfrecords.write(path := tmp_path / "a.tfrecord", rows)
    stored = bytearray(path.read_bytes())
    record = len(stored) // 30
    stored[5 * record + 60] ^= 1
    path.write_bytes(stored)

    report = audit(path)

    assert f"a.tfrecord, byte {5 * record:,}" in only(report, "unreadable-data").message
    assert report.splits["data"].samples == 29
    assert only(report, "non-finite").where.endswith("record 20, cell [0]")
    assert path.read_bytes() == stored


@pytest.mark.parametrize("options", [{"select": "non-finite"}, {"ignore": "unreadable-data"}])
def test_no_choice_of_checks_passes_unread_data(tmp_path, rows, options):
    tfrecords.write(path := tmp_path / "a.tfrecord", rows)
    path.write_bytes(path.read_bytes()[:-9])

    assert not audit(path, **options).passed


@pytest.mark.parametrize("content", [b"\x07" * 500, b"\0" * 500])
def test_a_shard_too_damaged_to_recognise_is_not_passed_over(tmp_path, rows, content):
    tfrecords.write(tmp_path / "part-00000-of-00002", rows)
    (tmp_path / "part-00001-of-00002").write_bytes(content)

    assert "part-00001" in only(audit(tmp_path), "unreadable-data").message


def test_a_broken_link(tmp_path, rng):
    np.save(tmp_path / "0.npy", rng.normal(size=(9, 9)))
    (tmp_path / "1.npy").symlink_to(tmp_path / "gone")

    assert "cannot be opened" in only(audit(tmp_path), "unreadable-data").message


def test_more_inputs_than_labels(rng):
    finding = only(audit((rng.normal(size=(100, 4)), np.arange(98) % 2)), "unreadable-data")

    assert finding.count == 2
    assert "x has 100 samples but y has 98" in finding.message


@pytest.mark.parametrize("empty", [np.empty((0, 4)), [], {}])
def test_an_empty_split(rng, empty):
    assert [
        each.split for each in found(audit(rng.normal(size=(9, 4)), empty), "unreadable-data")
    ] == ["val"]
    assert not audit(empty).passed
