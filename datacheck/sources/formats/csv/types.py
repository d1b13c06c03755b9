"""The types of a split's columns, and their agreement with those of the other splits."""

from __future__ import annotations

from dataclasses import dataclass

from datacheck.sources.formats.csv.readings import TIME, Reading
from datacheck.sources.formats.csv.tally import Tally

_LEAST_CHANCE = 0.001


@dataclass(frozen=True)
class Types:
    tallies: dict[str, Tally]
    readings: dict[str, Reading | None]  #: None for text
    surprises: dict[str, str]  #: why a column is text, where it looks like something else

    @classmethod
    def of(cls, tallies: dict[str, Tally], decimal: str) -> Types:
        chosen = {name: tally.choose(decimal) for name, tally in tallies.items()}
        readings = {name: reading for name, (reading, _) in chosen.items()}
        return cls(tallies, readings, {name: why for name, (_, why) in chosen.items() if why})

    def agreed(self, splits: list[Types]) -> Types:
        """A small split may lack the date after the 12th, or the category `3+`, that settles it."""
        readings, surprises = dict(self.readings), dict(self.surprises)
        for name, own in self.readings.items():
            tally = self.tallies[name]
            for other in (each for each in splits if each is not self and name in each.readings):
                theirs = other.readings[name]
                if own is None and theirs and theirs.type == TIME:
                    if tally.fits.get(theirs.name) == tally.filled:
                        readings[name] = theirs
                        surprises.pop(name, None)
                        break
                elif own and not theirs and other._could_hide_words(name, own, tally.filled):
                    readings[name] = None
        return Types(self.tallies, readings, surprises)

    def _could_hide_words(self, name: str, reading: Reading, draws: int) -> bool:
        """Whether so many values of this column of text could all have that reading by chance."""
        tally = self.tallies[name]
        share = tally.fits.get(reading.name, 0) / tally.filled
        return name not in self.surprises and draws > 0 and share**draws > _LEAST_CHANCE
