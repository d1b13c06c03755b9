"""Deal the cases, audit them, and count."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np

import datacheck
from benchmarks.scoreboard import (
    clean,
    domains,
    leaks,
    live,
    mismatches,
    real,
    sequences,
    simulated,
    values,
)
from benchmarks.scoreboard.case import Draw, Recipe, Source

RECIPES = [
    each for part in (values, leaks, mismatches, sequences, clean, live) for each in part.RECIPES
]
SOURCES = [*simulated.SOURCES, *domains.SOURCES, *real.SOURCES]


@dataclass(frozen=True)
class Case:
    recipe: Recipe
    source: Source | None
    size: int
    seed: tuple

    def __str__(self):
        source = f" in {self.source.name}" if self.source else ""
        return f"{self.recipe.name}{source}, size {self.size}, draw {self.seed[-1]}"

    @property
    def warns(self):
        """The checks that have something true to say."""
        return f"{self.recipe.warns} {self.source.warns if self.source else ''}".split()

    def audit(self):
        rng = np.random.default_rng([*self.seed, crc32(str(self).encode())])
        with tempfile.TemporaryDirectory() as folder:
            built = self.recipe.build(Draw(rng, self.size, Path(folder), self.source))
            splits = built if isinstance(built, list) else [built]
            has_options = len(splits) > 1 and isinstance(splits[-1], dict)
            options = splits.pop() if has_options else {}
            return datacheck.audit(*splits, workers=1, **options)


def deal(seed, draws=2, has_real=real.IS_AT_HAND):
    """Each recipe `draws` times at each of its sizes, in sources that the seed picks."""
    sources = [each for each in SOURCES if has_real or not each.is_real]
    for source in sources:
        for size in clean.AS_IT_IS.sizes:
            yield Case(clean.AS_IT_IS, source, size, (seed, 0))
    for recipe in (each for each in RECIPES if has_real or not each.is_real):
        fitting = [None] if recipe.needs is None else [s for s in sources if s.has(recipe.needs)]
        # A check that speaks of the sound data would be sure to "catch" the fault.
        fitting = [s for s in fitting if not (s and recipe.check in s.warns.split())]
        order = np.random.default_rng([seed, crc32(recipe.name.encode())]).permutation(len(fitting))
        for turn, size in enumerate(recipe.sizes * draws):
            source = fitting[order[turn % len(order)]]
            yield Case(recipe, source, size, (seed, turn // len(recipe.sizes)))


def outcome(case, report):
    """One word for how the audit did, and the findings or reasons behind it."""
    if not report.is_complete:
        return "crashed", [
            f"{name}: {r.reason}" for name, r in report.checks.items() if r.is_unfinished
        ]
    findings = [each for each in report.findings if not each.waived]
    if check := case.recipe.check:
        severities = {each.severity for each in findings if each.check == check}
        is_mild = case.recipe.is_error and "error" not in severities
        word = "missed" if not severities else "only warned" if is_mild else "caught"
    elif not report.passed:
        word, findings = "false error", [each for each in findings if each.severity == "error"]
    elif unfounded := [each for each in findings if each.check not in case.warns]:
        word, findings = "false warning", unfounded
    else:
        word = "true warning" if findings else "silent"
    return word, [f"{each.severity} {each.check}: {each.message}" for each in findings]


def summary(results):
    """Markdown, from pairs of a case and its outcome's word."""
    faults = [(case.recipe.check, word) for case, word in results if case.recipe.check]
    sound = Counter(word for case, word in results if not case.recipe.check)
    plain = [word for case, word in results if not case.recipe.check and not case.warns]
    planted, tally = Counter(check for check, _ in faults), Counter(faults)
    heard = Counter(word for _, word in faults)
    figures = {
        "Faults caught by the right check": (heard["caught"] + heard["only warned"], len(faults)),
        "The same, and as an error where one is due": (heard["caught"], len(faults)),
        "Clean cases with an error": (sound["false error"], sound.total()),
        "Clean cases with nothing to warn of, and a warning": (
            plain.count("false warning"),
            len(plain),
        ),
        "All clean cases with any warning, true or false": (
            sound["false warning"] + sound["true warning"],
            sound.total(),
        ),
        "Audits that could not finish": (heard["crashed"] + sound["crashed"], len(results)),
    }
    return "\n".join(
        [
            "| Figure | Cases | Share |\n|---|---|---|",
            *(
                f"| {name} | {n:,} of {of:,} | {n / max(of, 1):.1%} |"
                for name, (n, of) in figures.items()
            ),
            "\n| Check | Planted | Missed | Only warned |\n|---|---|---|---|",
            *(
                f"| `{check}` | {n} | {tally[check, 'missed']} | {tally[check, 'only warned']} |"
                for check, n in planted.items()
            ),
        ]
    )
