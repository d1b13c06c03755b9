"""An inferred schema, and its text."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from datacheck.rules import VERSION
from datacheck.wording import printable

_HEADING = """\
# A pandera schema, inferred from {samples:,} samples. Its limits are wide on purpose:
# tighten them where you know better. Only datacheck reads `shape` and `max_missing`.
"""


class _Dumper(yaml.SafeDumper):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: Any, text: str) -> Any:
    """Double quotes spell out whatever could end a line or drive a terminal."""
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, None if text.isprintable() else '"'
    )


def _list(dumper: Any, items: list[Any]) -> Any:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(list, _list)


@dataclass(frozen=True)
class Inferred:
    columns: dict[str, dict[str, Any]]  #: as in the file
    left_out: list[str]  #: what was not taken as normal, or got no rule
    samples: int

    def __str__(self) -> str:
        content = {
            "schema_type": "dataframe",
            "metadata": {"datacheck": {"version": VERSION}},
            "columns": self.columns,
        }
        notes = "".join(f"# - {printable(note)}\n" for note in self.left_out)
        body: str = yaml.dump(
            content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=96
        )
        return (
            _HEADING.format(samples=self.samples)
            + (f"# Left out:\n{notes}" if notes else "")
            + body
        )

    def write(self, path: str | os.PathLike[str]) -> None:
        """Raises `FileExistsError` rather than lose someone's edits."""
        with Path(path).open("x", encoding="utf-8") as file:
            file.write(str(self))
