"""JSON Lines, with one object on each line, and JSON that is one list of objects."""

import json
import re
from dataclasses import replace
from functools import partial

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.csv.packing import opened
from datacheck.sources.formats.csv.text import READ_ERRORS, Kept, Text, head_of, suffix_of
from datacheck.sources.source import Damage, Source

MAX_LIST_BYTES = 512 << 20


def match(file: File) -> Match:
    head = head_of(file)
    if re.match(r'\s*\{\s*"[^\n]*\}[ \t\r]*\n\s*\{', head):
        return Match.CONTENT
    if _is_list(file):
        return Match.GUESS
    return Match.NAME if suffix_of(file) in (".jsonl", ".ndjson") else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    from datacheck.sources.formats.csv.json_rows import JsonLines
    from datacheck.sources.formats.csv.table import read_tables

    texts = (_text(file, options) for file in files)
    parsers = [text if isinstance(text, Damage) else JsonLines(text=text) for text in texts]
    return [read_tables("JSON" if any(map(_is_list, files)) else "JSON Lines", parsers, options)]


def _is_list(file: File) -> bool:
    return bool(re.match(r'\s*\[\s*\{\s*"', head_of(file)))


def _text(file: File, options: Options) -> Text | Damage:
    text = Text.of(file, options.encoding)
    if not _is_list(file):
        return text
    content = partial(_as_lines, text)
    try:
        return replace(text, encoding="utf-8", seekable=True, content=content, made=Kept(content()))
    except (*READ_ERRORS, ValueError) as error:
        return Damage(str(file.path), f"the JSON cannot be read ({error})")


def _as_lines(text: Text) -> bytes:
    with opened(text.path, text.compression) as stream:
        whole = stream.read(MAX_LIST_BYTES + 1)
    if len(whole) > MAX_LIST_BYTES:
        raise ValueError(f"the limit is {MAX_LIST_BYTES >> 20} MB: save it as JSON Lines")
    records = json.loads(whole.decode(text.encoding).removeprefix("\ufeff"))
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()
