from datetime import datetime

import openpyxl
import pytest

from datacheck.sources.file import File, Match
from datacheck.sources.formats import xlsx
from tests.reading import read_files
from tests.sources.test_csv import columns, faults

DAYS = [datetime(2020, 1, 2), datetime(2020, 1, 3, 12), datetime(2020, 1, 4)]


@pytest.fixture
def path(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Data")
    rows = zip([1, 2.5, "oops"], ["a,b", "c", "d"], DAYS, strict=True)
    for row in [[], ["Title"], ["n", "s", "t"], *rows]:
        sheet.append([None, *row])
    workbook.save(tmp_path / "book")
    return tmp_path / "book"


def test_the_largest_sheet_is_read_like_csv(path):
    assert xlsx.match(File.at(path)) > Match.CONTENT
    got = read_files(xlsx, path)
    assert columns(got) == {"n": [1, 2.5, None], "s": ["a,b", "c", "d"], "t": DAYS}
    assert faults(got) == [("line 6", 0)]
    assert list(got.source.passed_over) == ["book, sheet Sheet", "book, line 2"]


def test_an_empty_workbook_is_damage(path):
    openpyxl.Workbook().save(path)
    assert [damage.problem for damage in read_files(xlsx, path).damage] == ["the file is empty"]


def test_a_cut_workbook_is_damage(path):
    path.write_bytes(path.read_bytes()[:2000])
    got = read_files(xlsx, path)
    assert (got.size, len(got.damage)) == (0, 1)
