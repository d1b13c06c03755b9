import numpy as np
import pandas as pd
import pytest

import datacheck
from datacheck.radar import simulate


@pytest.fixture(scope="session")
def table_report():
    """A leak, gaps in a number, and waived gaps in a text."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(300, 4)), columns=["wind", "heat", "damp", "glare"])
    rows["sky"] = rng.choice(["clear", "cloudy", None], 300)
    rows["label"] = np.where(rows["wind"] + rows["heat"] > rng.normal(size=300), "wet", "dry")
    rows.loc[7, "damp"] = None
    test = rows[195:].copy()
    test.loc[195, "label"] = "wet" if rows["label"][195] == "dry" else "dry"
    waivers = [
        {"check": "missing-values", "feature": "sky", "reason": "Nobody looks at night."},
        {"check": "non-finite", "reason": "It was needed once."},
    ]
    return datacheck.audit(rows[:200], test=test, waive=waivers)


@pytest.fixture(scope="session")
def radar_report():
    """Simulated frames with false echo, a masked corner and a leak."""
    storms = simulate.storms(8)
    storms[2, 60:] = 0
    frames = np.ma.array(simulate.with_phantom_rain(storms, [2]), mask=False)
    frames[1, :60, :120] = np.ma.masked
    checks = ["phantom-rain", "masked-values", "split-duplicates"]
    return datacheck.audit(frames, frames[[4, 7]].data, station=(120, 120), select=checks)


@pytest.fixture(scope="session")
def sorted_report():
    x = np.random.default_rng(0).normal(size=(640, 3))
    return datacheck.audit((x, np.arange(640) // 64), batch_size=32, shuffle_buffer=0)
