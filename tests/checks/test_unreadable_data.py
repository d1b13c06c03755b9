import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests import tfrecords
from tests.findings import found, mended, only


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


@pytest.mark.parametrize(
    ("digits", "word", "severity"),
    [(2, "oops", "error"), (2, " ", "error"), (2, "1.5", "warning"), (0, "none", "warning")],
)
def test_numbers_that_a_loader_took_for_text(rng, digits, word, severity):
    text = [f"{number:.{digits}f}" for number in rng.normal(500, 99, 200)]
    df = pd.DataFrame({"price": [*text, word], "size": rng.random(201)})

    finding = only(audit(df), "unreadable-data")

    assert (finding.severity, finding.samples[-1]) == (severity, 200)
    assert audit(mended(finding, df=df)["df"].dropna()).findings == []


def test_codes_and_categories_are_text_by_right(rng):
    numbers = rng.integers(10_000, 99_999, 200)
    codes = [f"V{n}" if n % 9 == 0 else f"{n / 100}" for n in numbers]
    rooms = rng.choice(["1", "1.5", "2", "3+"], 200)

    assert (
        audit(pd.DataFrame({"zip": numbers.astype(str), "icd": codes, "n": rooms})).findings == []
    )


def test_arrays_that_were_printed_into_a_csv(rng, tmp_path):
    pd.DataFrame({"embedding": list(rng.random((30, 1001)))}).to_csv(tmp_path / "a.csv")

    assert only(audit(tmp_path), "unreadable-data").count == 30


def test_one_list_of_another_length(rng):
    rows = [*rng.random((120, 8))]
    ragged = [row[: 1 + at % 8] for at, row in enumerate(rows)]
    rows[70] = rows[70][:7]

    assert only(audit(rows), "unreadable-data").samples.tolist() == [70]
    assert found(audit(ragged), "unreadable-data") == []
