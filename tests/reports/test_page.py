import os
import re
import runpy
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from datacheck import audit
from datacheck.checks.advice import pairs
from datacheck.findings import Pairs, Sample
from datacheck.reports.html.images import FAULT
from datacheck.scan.split import Split
from tests.findings import only
from tests.reports.pages import Page


def test_leaked_rows_stand_side_by_side(table_report):
    later, partner = only(table_report, "split-duplicates").evidence.pairs[0]

    assert (later.place, partner.place) == ("test sample 0", "train sample 195")
    assert later.fields["wind"] == partner.fields["wind"]
    assert f"<mark>{later.fields['label']}</mark>" in table_report.to_html()
    assert f"<span>{later.fields['wind']}</span>" in table_report.to_html()


def test_leaked_texts_stand_side_by_side(rng):
    texts = [" ".join(f"word{n}" for n in rng.integers(999, size=12)) for _ in range(150)]

    report = audit(texts[:100], [*texts[100:], *(text.upper() for text in texts[:5])])

    assert {texts[0], texts[0].upper()} <= set(Page(report.to_html()).texts)


def test_radar_frames_masks_and_leaked_images_are_drawn(radar_report):
    page = Page(radar_report.to_html())
    before, after = (page.images(name)[0] for name in ("before", "after"))
    false = only(radar_report, "phantom-rain").evidence.marked > 0
    [mask], (later, partner, other, _) = page.images("the masked cells"), page.images("the sample")

    assert false.sum() > 2000
    assert ((before != after).any(axis=2) == false).all()
    assert (mask == FAULT).all(axis=2).sum() == (mask[:60, :120] == FAULT).all(axis=2).sum() == 7200
    assert (later == partner).all() and (later != other).any()


def test_batch_means_rise_as_read_and_not_when_shuffled(sorted_report):
    page = Page(sorted_report.to_html())
    read, shuffled = (page.paths(f"line {style}")[0].split()[1::2] for style in ("fault", "good"))

    assert list(map(float, read)) == sorted(map(float, read), reverse=True)
    assert np.ptp(np.array(shuffled, float)) < np.ptp(np.array(read, float)) / 2


def test_splits_share_a_scale(rng):
    page = Page(audit(rng.uniform(0, 1, 900), rng.uniform(3, 4, 900), select="drift").to_html())

    def filled(split):
        tops = np.array(re.findall(r"V(\d+)H", page.paths(f"area {split}")[0]), int)
        return np.flatnonzero(tops < 200) / len(tops)

    assert filled("train").max() < 0.26 and filled("val").min() > 0.72


def test_odd_distributions_are_drawn():
    largest = np.finfo(float).max
    train = {"wide": [-largest, 0, largest], "same": [1, 1, 1], "none": [np.nan] * 3}
    train |= {"kind": pd.date_range("2020", periods=3), "tiny": [0, 5e-324, 0], "own": list("abc")}
    val = pd.DataFrame(train).drop(columns="own").assign(kind=[1, 2, 3], same=list("abc"))

    page = audit(pd.DataFrame(train), val, pd.DataFrame(train)[:0], select="non-finite").to_html()

    assert "Not in " in page
    assert not re.search(r'\b(nan|inf)\b|d="[^"]*(nan|inf)', re.sub("<style>.*</style>", "", page))


def test_pairs_are_read_only_for_a_page(command, rng, monkeypatch):
    x, reads, revisit = rng.normal(size=(200, 8)), [], Split.revisit
    np.savez("data.npz", x_train=x[:150], x_test=x[140:])
    monkeypatch.setattr(Split, "revisit", lambda *a: reads.append(a[0].name) or revisit(*a))

    command("audit", "data.npz")
    plain = len(reads)
    command("audit", "data.npz", "--html", "page.html")

    assert len(reads) - plain == plain + 2
    with pairs.wanted(False):
        assert only(audit("data.npz"), "split-duplicates").evidence is None


def test_the_page_stays_under_5_mb(table_report, rng):
    noise = [Sample("p" * 9000, rng.random((256, 256, 3))) for _ in range(2)]
    finding = replace(table_report.findings[0], evidence=Pairs("noise", (tuple(noise),) * 4))
    findings = [
        replace(finding, check=f"c{n % 100}", cause=f"{n}", message="<" * 9999) for n in range(500)
    ]
    split = table_report.splits["train"]
    facts = replace(split.features["sky"], categories={"&" * 99 + str(n): 1 for n in range(9)})
    split = replace(split, features={f"{'<' * 99}{n}": facts for n in range(20_000)})

    page = replace(table_report, findings=findings, splits={"train": split}).to_html()

    assert 2.5e6 < len(page.encode()) < 5e6
    assert re.search(r"And [\d,]+ more findings.*And 19,\d+ more features", page, re.S)


def test_a_notebook_shows_the_same_report(radar_report):
    shown = radar_report._repr_mimebundle_()["text/html"]

    assert shown.strip() in radar_report.to_html()
    assert not Page(shown).tags & {"html", "head", "body", "script"}


def test_nothing_is_fetched(radar_report):
    source = radar_report.to_html()
    links = [each.get("src") or each.get("href") for _, each in Page(source).elements]

    assert {link[:5] for link in links if link} == {"data:", "#data"}
    assert not re.search(r"url\(|@import|<script|https?:", source)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 500)])
def test_chromium_draws_it(radar_report, tmp_path, scheme, width):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not installed")
    radar_report.to_html(page := tmp_path / "page.html")
    flags = "headless hide-scrollbars disable-gpu disable-quic no-first-run "
    flags += "disable-background-networking "
    flags += f"disable-component-update disable-sync window-size={width},3000 "
    flags += f"blink-settings=preferredColorScheme={int(scheme == 'light')} "
    flags += "no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    paths = f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'page.png'}"

    arguments = [browser, *(f"--{flag}" for flag in flags.split()), *paths, page.as_uri()]
    subprocess.run(arguments, check=True, capture_output=True, timeout=120)

    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"))
    assert (pixels[:99, :5].mean() > 128) == (scheme == "light")
    assert (pixels == FAULT).all(axis=2).sum() > 10_000  # The page's policy lets its images show.
    assert (pixels[:2000, -8] == pixels[0, 0]).all()  # Nothing runs off the right edge.


def test_the_readmes_picture_is_a_real_report_that_fetches_nothing():
    pytest.importorskip("iris_sample_data")
    picture = runpy.run_path(Path(__file__).parents[2] / "docs/draw_report.py")["drawn"]()

    assert "window-overlap" in "".join(ElementTree.fromstring(picture).itertext())
    assert re.findall(r"https?:[^\"]*", picture) == ["http://www.w3.org/2000/svg"]
