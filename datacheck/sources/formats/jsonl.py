"""JSON Lines: one object on each line, plain or gzipped."""

import re

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.csv.text import Text, head_of, suffix_of
from datacheck.sources.source import Source


def match(file: File) -> Match:
    head = head_of(file)
    if re.match(r'\s*\{\s*"[^\n]*\}[ \t\r]*\n\s*\{', head):
        return Match.CONTENT
    return Match.NAME if suffix_of(file) in (".jsonl", ".ndjson") else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    from datacheck.sources.formats.csv.json_rows import JsonLines
    from datacheck.sources.formats.csv.table import read_tables

    parsers = [JsonLines(text=Text.of(file, options.encoding)) for file in files]
    return [read_tables("JSON Lines", parsers, options)]
