"""Run the scoreboard, print each case that went wrong, and then the figures."""

import argparse
import re
import time

from benchmarks.scoreboard.board import deal, outcome, summary

parser = argparse.ArgumentParser("python -m benchmarks.scoreboard", description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--draws", type=int, default=2, help="cases for each recipe and size")
parser.add_argument(
    "--only", default="", help="a pattern for the case's check, or 'clean', and name"
)
arguments = parser.parse_args()

results = []
for case in deal(arguments.seed, arguments.draws):
    title = f"{case.recipe.check or 'clean'}: {case}"
    if re.search(arguments.only, title):
        word, reasons = outcome(case, case.audit())
        results.append((case, word))
        if word not in ("caught", "silent", "true warning"):
            print(f"{word}, {title}", *reasons[:3], sep="\n    ", flush=True)
print(f"\n{summary(results)}\n\n{time.process_time():.0f} CPU seconds")
