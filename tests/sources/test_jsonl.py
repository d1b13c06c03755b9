import gzip

import pytest

from datacheck.sources.file import File, Match
from datacheck.sources.formats import jsonl
from tests.reading import read_files
from tests.sources.test_csv import columns, faults

LINES = b'{"a": 1, "b": {"c": [1, 2]}}\n{"b": null, "a": 2.5}\n{"a": null, "b": {"c": [3]}}\n'
COLUMNS = {"a": [1, 2.5, None], "b.c": [[1, 2], None, [3]]}


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"{number}.json" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return read_files(jsonl, *paths)

    return read


@pytest.mark.parametrize(
    "content", [LINES, gzip.compress(LINES), LINES.replace(b"\n", b"\r\n\r\n")]
)
def test_objects_become_columns(read, tmp_path, content):
    got = read(content)
    assert (columns(got), got.damage) == (COLUMNS, [])
    assert jsonl.match(File.at(tmp_path / "0.json")) == Match.CONTENT


@pytest.mark.parametrize(
    "line",
    [b'{"a": 1', b"[1]", b"null", b'{"a": "\xc3\xa9\xff"}', b'{"a": ' + b"[" * 10**6],
    ids=len,
)
def test_a_broken_line_costs_one_record(read, line):
    got = read(LINES.replace(b"\n", b"\n" + line + b"\n", 1))
    assert (columns(got), faults(got)) == (COLUMNS, [("line 2", 1)])


def test_a_stray_word_is_named(read):
    got = read(b'{"a": 1}\n{"a": "NA"}\n{"a": "oops"}\n{"a": 4}\n')
    assert (columns(got), faults(got)) == ({"a": [1, None, None, 4]}, [("line 3", 0)])


def test_files_agree_on_types(read):
    got = read(
        b'{"id": 123456789012345678901, "t": [], "m": [1]}', b'{"id": 1, "t": ["x"], "m": "y"}'
    )
    assert columns(got) == {"id": ["123456789012345678901", "1"], "t": ["", "x"], "m": ["[1]", "y"]}
