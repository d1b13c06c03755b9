"""Delimited text as people save it, plain or compressed.

`text` turns a file into pieces of UTF-8, `dialect` and `layout` find the table in it, `rows`
parses a piece, `readings` settles each column's type, and `table` joins these into shards.
JSON Lines and spreadsheets use the same parts.
"""

import re
from collections import Counter

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.csv.text import Text, head_of, suffix_of
from datacheck.sources.source import Source

SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
PROSE_SUFFIXES = (".md", ".rst", ".names", ".log", ".py", ".sh", ".toml", ".yaml", ".yml", ".ini")


def match(file: File) -> Match:
    if suffix_of(file) in SUFFIXES:
        return Match.NAME
    tabular = suffix_of(file) not in PROSE_SUFFIXES and _looks_tabular(head_of(file))
    return Match.GUESS if tabular else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    from datacheck.sources.formats.csv.layout import find_layouts
    from datacheck.sources.formats.csv.table import read_tables

    texts = [Text.of(file, options.encoding) for file in files]
    return [read_tables("CSV", find_layouts(texts, options), options)]


def _looks_tabular(head: str) -> bool:
    """Whether most lines have one number of fields, which prose does not manage for long."""
    if re.search(r"[\0-\x08\x0e-\x19]", head) or head.lstrip().startswith(("{", "[", "<")):
        return False
    unquoted = re.sub(r'"[^"]*"', "", head)
    lines = [line for line in unquoted.splitlines() if line.strip() and not line.startswith("#")]
    numeric = sum(bool(re.fullmatch(r"[-+\d.eE,;|\s]+|nan", line)) for line in lines)
    if lines and numeric >= 0.8 * len(lines):
        return True
    for delimiter in ",;\t|":
        # In a sentence a space follows the mark, and several words come before the next one.
        fields = [field for line in lines for field in line.split(delimiter)]
        spaced = sum(field.startswith(" ") for field in fields) > len(fields) / 4
        if spaced and sum(len(field.split()) for field in fields) > 2 * len(fields):
            continue
        counts = Counter(line.strip(" ").count(delimiter) for line in lines)
        for count, agreeing in counts.most_common(1):
            indented = all(line.startswith(delimiter) for line in lines if delimiter in line)
            if count >= 100 or (count and agreeing >= max(2, 0.7 * len(lines)) and not indented):
                return True
    return False
