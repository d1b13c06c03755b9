"""Lines of the terminal report. Text from the data never becomes markup or an escape sequence."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from datacheck.wording import printable


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def heading(title: str, note: str = "") -> Iterator[Text]:
    yield Text()
    yield Text.assemble((title, "bold underline"), (f"  {note}" if note else "", "dim"))


@dataclass
class Hanging:
    """Text that wraps under its own start, after a lead."""

    lead: Text
    body: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        indent = self.lead.cell_len
        lines = self.body.wrap(console, max(20, options.max_width - indent), overflow="fold")
        for index, line in enumerate(lines):
            line.rstrip()
            yield Text.assemble(Text(" " * indent) if index else self.lead, line)


@dataclass
class Code:
    """Code to paste: it is never wrapped, and so may run past the edge."""

    source: str
    indent: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in map(printable, self.source.split("\n")):
            if line.startswith("# "):
                room = max(20, options.max_width - self.indent - 2)
                for part in Text(line[2:]).wrap(console, room, overflow="fold"):
                    yield Text(f"{' ' * self.indent}# {part.plain.rstrip()}", "dim")
            else:
                yield Segment(" " * self.indent + line, console.get_style("cyan"))
                yield Segment.line()
