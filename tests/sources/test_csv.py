import gzip
import pickle
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datacheck.errors import UsageError
from datacheck.sources.file import File, Match
from datacheck.sources.formats import csv
from datacheck.sources.formats.csv import parser, table, text
from tests.reading import read_files
from tests.sources.test_arrow import values

CLEAN = "id,city,price\n1,Zürich,1.5\n2,São Paulo,\n3,Oslo,-20.25\n4,Rome,7\n"
COLUMNS = {
    "id": [1, 2, 3, 4],
    "city": ["Zürich", "São Paulo", "Oslo", "Rome"],
    "price": [1.5, None, -20.25, 7],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        paths = [tmp_path / f"it's [{number}].csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_files(csv, *paths, **options)

    return read


@pytest.fixture(params=["kept", "parsed again"])
def small_pieces(request, monkeypatch):
    monkeypatch.setattr(text, "STEP_BYTES", 256)
    monkeypatch.setattr(parser, "PIECE_BYTES", 4096)
    monkeypatch.setattr("datacheck.sources.arrow.COLUMN_BYTES", 8 << 10)
    if request.param != "kept":
        monkeypatch.setattr(table, "KEPT_BYTES", 0)


def columns(got):
    return {name: values(got[name]) for name in got.names}


def faults(got):
    return [(damage.at, damage.records) for damage in got.damage]


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-20.25", '"-20,25"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "spaces": CLEAN.replace(",", ", ").replace("Oslo", '"Oslo"'),
    "title": "Prices, by city\n\n" + CLEAN,
    "title with semicolons": "Prices, by city\n" + EUROPEAN,
    "padded titles": "Prices,,\nMade,today,\nBy,us,\n" + CLEAN,
    "comments": "# a, b, c\n# more\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n3", "\n\n,,\n  \n3") + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing commas below": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "pandas index": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.splitlines())),
    "gzip": gzip.compress(CLEAN.encode()),
    **{word: CLEAN.replace(",\n", f",{word}\n") for word in ("NA", " ?", "\\N")},
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_clean_table(read, way):
    got = read(SAVED[way])
    assert (columns(got), got.damage) == (COLUMNS, [])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,a\n2,b\n", {"0": [1, 2], "1": ["a", "b"]}),
        ("?,a\n2,b\n3,c\n", {"0": [None, 2, 3], "1": ["a", "b", "c"]}),
        ("1,5;2,5\n3,5;4\n", {"0": [1.5, 3.5], "1": [2.5, 4]}),
        ("1e0 2.5\n3 4\n", {"0": [1, 3], "1": [2.5, 4]}),
        ("  1   2.5\n 30   4\n", {"0": [1, 30], "1": [2.5, 4]}),
        ("# a,b\n1,2\n", {"a": [1], "b": [2]}),
        ("x,y\nx,z\nw,y\n", {"0": ["x", "x", "w"], "1": ["y", "z", "y"]}),
        ("q,a\nwhy,so\n", {"q": ["why"], "a": ["so"]}),
        ("0,1\n7,5\n", {"0": [7], "1": [5]}),
        ("0,1\n1,1\n0,0\n", {"0": [0, 1, 0], "1": [1, 1, 0]}),
        ("land,2019,2020\nPeru,7,5\n", {"land": ["Peru"], "2019": [7], "2020": [5]}),
        ("a,a,b\n1,2,3\n", {"a": [1], "a.1": [2], "b": [3]}),
        ("a,b\nr1,1,2\nr2,3,4\n", {"0": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}),
        ("a\n1,5\n2,25\n", {"a": [1.5, 2.25]}),
        ('a\n"x, y"\nno commas\n', {"a": ["x, y", "no commas"]}),
        ('a,b\r\n1,"x\r\n\r\ny ""z"""\r\n2,w\r\n', {"a": [1, 2], "b": ['x\n\ny "z"', "w"]}),
        ('a,b\n1,"x \\" y"\n2,z\n', {"a": [1, 2], "b": ['x " y', "z"]}),
        ("a,b\n1,'tis\n2,dogs'\n", {"a": [1, 2], "b": ["'tis", "dogs'"]}),
        ('a\tb\n1\t"so\n2\t5" nail\n', {"a": [1, 2], "b": ['"so', '5" nail']}),
        ("a,b\nNA,NA\n1,x\n2,y\n", {"a": [None, 1, 2], "b": ["NA", "x", "y"]}),
        ("a,b\n", {}),
    ],
)
def test_layouts(read, content, expected):
    got = read(content)
    assert (columns(got), got.damage) == (expected, [])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([str(2**63 - 1), " ?", "+3"], [2**63 - 1, None, 3]),
        (["123456789012345678901", "7"], ["123456789012345678901", "7"]),
        (["1e20", "-inf"], [1e20, -np.inf]),
        (["1,234.5", "7"], [1234.5, 7]),
        (["1.234,5", "7.000"], [1234.5, 7000]),
        (["TRUE", " false"], [True, False]),
        (["10:30", "11:00"], ["10:30", "11:00"]),
        (["0", "1", "2", "3+"] * 9, ["0", "1", "2", "3+"] * 9),
        (["01/02/2020", "13/02/2020"], [datetime(2020, 2, 1), datetime(2020, 2, 13)]),
        (["1/2/2020 1:05 PM", "1/13/2020 1:05 PM"], [datetime(2020, 1, d, 13, 5) for d in (2, 13)]),
        (["01/02/2020", "03/04/2020"], ["01/02/2020", "03/04/2020"]),
        (["5 March 2020", "6 Mar 2020"], [datetime(2020, 3, 5), datetime(2020, 3, 6)]),
        (["2020-01-01T01:00:00+01:00", "2020-01-01"], [datetime(2020, 1, 1)] * 2),
    ],
)
def test_types(read, cells, expected):
    got = read("n;a\n" + "".join(f"1;{cell}\n" for cell in cells))
    assert (values(got["a"]), got.damage) == (expected, [])


def test_what_is_left_out_is_named(read):
    passed_over = read("Prices\n" + CLEAN.replace("\n", ",\n")).source.passed_over
    assert passed_over == {
        "it's [0].csv, line 1": "above the table: 'Prices'",
        "column 3": "it has no name and no values",
    }


def test_an_unclear_decimal_mark_is_asked_for(read):
    content = "a;b\n1;1,234\n2;5,678\n"
    with pytest.raises(UsageError, match=r"line 2: '1,234'.*--decimal"):
        read(content)
    assert values(read(content, decimal=",")["b"]) == [1.234, 5.678]
    assert values(read(content, decimal=".")["b"]) == [1234, 5678]


def test_options_override_what_is_found(read):
    assert read("5,9\n1,2\n", header=True).names == ["5", "9"]
    assert read("a,b\nc,d\n", header=False).size == 2
    assert columns(read("a:b\n1:2\n", delimiter=":")) == {"a": [1], "b": [2]}
    assert columns(read("a\nŁódź\n".encode("cp1250"), encoding="cp1250")) == {"a": ["Łódź"]}
    for option in ({"encoding": "klingon"}, {"delimiter": "::"}):
        with pytest.raises(UsageError, match=f"--{next(iter(option))}"):
            read(CLEAN, **option)


@pytest.mark.parametrize("row", [b"9,x", b"9,x,1,2", b'9,x,"1', b"9,\xff,1"])
def test_a_broken_row_costs_one_line(read, row):
    got = read(CLEAN.encode().replace(b"3,Oslo", row + b"\n3,Oslo"))
    assert (columns(got), faults(got)) == (COLUMNS, [("line 4", 1)])


def test_many_broken_rows_are_counted_together(read):
    got = read("a,b\n" + "1,2\n3,4\n5\n" * 100)
    assert (got.size, sum(damage.records for damage in got.damage)) == (200, 100)
    assert len(got.damage) == parser.LISTED_FAULTS + 1


@pytest.mark.parametrize(("usual", "stray"), [("1.5", "oops"), ("30/04/2020", "31/04/2020")])
def test_a_stray_value_is_named_and_its_row_is_kept(read, small_pieces, usual, stray):
    rows = f'"two\nlines",{usual}\n' * 1000
    got = read(f"note,a\n{rows}x,{stray}\n{rows}")
    assert faults(got) == [("line 2,002", 0)]
    assert f"column a holds {stray!r}" in got.damage[0].problem
    assert np.flatnonzero(got["a"].missing).tolist() == [1000]
    assert values(got["note"]).count("two\nlines") == 2000


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [("7", "0.{}", 7), ("", "0.{}", None), ("", "w{}", ""), ("007", "A{}", "007")],
)
def test_a_type_that_shows_late_holds_in_every_block(
    read, small_pieces, pack, early, late, expected
):
    rows = f"1,{early}\n" * 5000 + "".join(f"1,{late.format(n)}\n" for n in range(50))
    got = read(pack(f"n,a\n{rows}".encode()))
    assert (got.size, got.damage, values(got["a"])[0]) == (5050, [], expected)
    assert len(got.blocks) > 1
    assert len({block.columns["a"].values.dtype for block in got.blocks}) == 1
    assert next(pickle.loads(pickle.dumps(got.source.shards[0]))()).size == got.blocks[0].size


def test_a_mostly_numeric_column_is_not_retyped_in_silence(read):
    got = read("n,a\n" + "1,7\n" * 100 + "".join(f"1,A{n}\n" for n in range(9)))
    assert "9 of its 109 values, such as 'A0'" in got.source.passed_over["the values in column a"]


def test_a_late_accent_decides_the_encoding(read, small_pieces):
    got = read(("n,a\n" + "1,x\n" * 5000 + "2,café\n").encode("cp1252"))
    assert (values(got["a"])[-1], got.source.format) == ("café", "CSV (cp1252)")


def test_the_files_of_a_split_agree_on_types(read):
    got = read("a,b\n1,01\n2,02\n", "a;b\n0,5;x\n1;y\n")
    assert columns(got) == {"a": [1, 2, 0.5, 1], "b": ["01", "02", "x", "y"]}


def test_cut_and_empty_files_are_damage(read):
    packed = gzip.compress("".join(f"{n},{n * n}\n" for n in range(5, 9000)).encode())
    got = read(packed[: len(packed) // 2], b"", bytes(100))
    assert len(got.damage) == 3
    assert got.size > 4000
    assert got.damage[0].at == f"line {got.size + 1:,}"


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1 << 20)
    [damage] = read(gzip.compress(b"1," * 2_000_000)).damage
    assert "limit of 1 MB" in damage.problem


@settings(max_examples=150, deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from([*(bytes([c]) for c in b',;\t\n\n\r"\\ #1a.\0\xff'), b"1,2\n"])))
def test_any_bytes_give_whole_blocks_or_a_clear_refusal(tmp_path_factory, parts):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_bytes(b"".join(parts))
    try:
        got = read_files(csv, path)
    except UsageError as error:
        assert "--decimal" in str(error)
    else:
        assert all(len(c) == block.size for block in got.blocks for c in block.columns.values())


PROSE = """Permission is hereby granted, free of charge, to any person who obtains a copy
of these files, to deal in them without restriction, including the rights
to use, copy and sell them, subject to the following conditions.
"""


@pytest.mark.parametrize(
    ("name", "content", "claim"),
    [
        ("a.CSV", b"", Match.NAME),
        ("a.tsv.gz", b"", Match.NAME),
        ("a.data", b"39, State-gov, 77516\n50, Private, 83311\n", Match.GUESS),
        ("a.txt", EUROPEAN.encode("utf-16"), Match.GUESS),
        ("a.txt", b"1.0 2.0\n3.0 4.0\n", Match.GUESS),
        ("part-0", gzip.compress(CLEAN.encode()), Match.GUESS),
        ("LICENSE", PROSE.encode(), Match.NONE),
        ("README.md", b"| a | b |\n| 1 | 2 |\n", Match.NONE),
        ("a.json", b'{"a": 1, "b": 2}\n{"a": 1, "b": 2}\n', Match.NONE),
        ("records.gz", gzip.compress(b"\x05\0\0\0\0\0\0\0a,b\n1,2\n"), Match.NONE),
    ],
)
def test_match(tmp_path, name, content, claim):
    (tmp_path / name).write_bytes(content)
    assert csv.match(File.at(tmp_path / name)) == claim


@pytest.mark.parametrize(
    ("name", "rows", "width", "texts"),
    [
        ("adult/adult-train.csv", 32_561, 15, 9),
        ("adult/adult-test.csv", 16_281, 15, 9),
        ("controls/iris.csv", 150, 5, 0),
        ("controls/digits.csv.gz", 1_797, 65, 0),
        ("controls/mnist_5k.csv.gz", 5_000, 785, 0),
        ("wine_quality/winequality-red.csv", 1_599, 12, 0),
        ("pima/pima-indians-diabetes.csv", 768, 9, 0),
    ],
)
def test_real_tables_without_a_header(real_data, name, rows, width, texts):
    got = read_files(csv, real_data / name)
    assert (got.size, got.names, got.damage) == (rows, [str(n) for n in range(width)], [])
    assert sum(column.is_text for column in got.blocks[0].columns.values()) == texts


def test_air_quality(real_data):
    got = read_files(csv, real_data / "air_quality" / "AirQualityUCI.csv")
    assert (got.size, len(got.names), got.damage) == (9_357, 15, [])
    assert sum((got[name].values == -200).sum() for name in got.names[2:]) == 16_701
    assert got["Date"].values[0] == np.datetime64("2004-03-10")


def test_numbers_with_many_in_another_spelling_are_not_text_in_silence(read):
    got = read("a\n" + "".join(f"{n}.5\n" if n % 3 else f"({n}.5)\n" for n in range(60)))
    assert "20 of its 60 values" in got.source.passed_over["the values in column a"]


def test_a_line_of_shape_and_classes_is_no_header_beside_an_empty_column(read):
    got = read("3,2,cat,dog,\n" + "1.5,2.5,0,\n" * 3)
    assert (got.names, got.size) == (["0", "1", "2"], 3)
