"""JSON Lines. Only a mended line is written anew."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from datacheck.options import Options
from datacheck.repair.writers.lines import Lines
from datacheck.repair.writers.part import Part
from datacheck.sources.file import File
from datacheck.sources.formats.csv.json_rows import JsonLines
from datacheck.sources.formats.csv.text import Text
from datacheck.sources.source import Source


def parts(source: Source, sizes: Mapping[Path, int], options: Options) -> list[Part]:
    texts = {path: Text.of(File.at(path), options.encoding) for path in sizes}
    return [Jsonl((path,), sizes[path], JsonLines(text=text)) for path, text in texts.items()]


class Jsonl(Lines):
    def mended(self, record: bytes, values: dict[str, Any]) -> bytes:
        whole = json.loads(record)
        for feature, value in values.items():
            holder, key = whole, feature
            while key not in holder and "." in key and key.partition(".")[0] in holder:
                parent, _, key = key.partition(".")
                holder[parent] = holder[parent] or {}
                holder = holder[parent]
                if not isinstance(holder, dict):
                    raise self.cannot_mend(feature, "it lies in a list of objects")
            is_text = np.asarray(value).dtype.kind in "UM"
            holder[key] = str(value) if is_text else value.tolist()
        line = json.dumps(whole, ensure_ascii=record.isascii())
        return line.encode() + record[len(record.rstrip(b"\r\n")) :]
