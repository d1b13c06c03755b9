import io

import numpy as np
import pandas as pd
from rich.cells import cell_len
from rich.console import Console

from datacheck import audit
from datacheck.reports.terminal import show


def test_sections_come_in_order_and_fit_80_columns(rng):
    x = np.ma.array(rng.normal(size=(400, 30, 30)), mask=False)
    x[:, :15, :15] = np.ma.masked

    report = audit({"a feature with a very long name indeed": x, "y": np.arange(400) // 40})
    text = repr(report)
    # A fix's lines of code stay whole, to be pasted.
    code = {line for each in report.findings for line in each.fix.split("\n") if line[0] != "#"}

    order = [
        text.index(word)
        for word in ("Read", "Features", "Checks", "✗ error", "! warning", "✗ failed")
    ]
    assert order == sorted(order)
    assert max(cell_len(line) for line in text.splitlines() if line[6:] not in code) <= 80
    assert "│██████████████··············│" in text
    assert "as read" in text
    assert "\x1b" not in text


def test_500_bad_columns_fit_a_screen(rng):
    table = pd.DataFrame(rng.normal(size=(100, 500))).add_prefix("sensor ")
    table.iloc[3] = np.nan

    text = repr(audit(table))

    assert "500 features" in text
    assert len(text.splitlines()) <= 50


def test_text_from_the_data_stays_text(rng):
    name = "[red]a[/]\x1b[2J\nb"
    table = pd.DataFrame({name: [np.nan, *rng.normal(size=20)]})
    output = io.StringIO()

    show(audit(table), Console(file=output, force_terminal=True, width=120))

    assert "[red]a[/]\\x1b[2J\\nb" in output.getvalue()
    assert "\x1b[2J" not in output.getvalue()


def test_a_notebook_gets_escaped_html(rng):
    bundle = audit({"<script>": rng.normal(size=(9, 3))})._repr_mimebundle_()

    assert "&lt;script&gt;" in bundle["text/html"]
    assert "<script>" not in bundle["text/html"]
