import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def weather(rng):
    rain = rng.gamma(0.5, 4, 600) * (rng.random(600) < 0.4)
    return pd.DataFrame(
        {
            "heat": rng.normal(15, 5, 600),
            "rain": rain,
            "gusts": rng.poisson(20, 600),
            "sky": rng.choice(["clear", "cloud", "fog"], 600),
            "is_wet": rain > 0,
            "is_heavy": rain > 5,
            "day": np.datetime64("2020-01-01", "s") + np.arange(600) * 86400,
        }
    )


@pytest.fixture
def written(tmp_path):
    def write(text):
        (file := tmp_path / "schema.yaml").write_text(str(text), "utf-8")
        return str(file)

    return write
