import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent


def test_the_wheel_audits_outside_the_checkout(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    np.save(tmp_path / "x.npy", [1.0, np.nan, 3.0])
    code = f"import datacheck.cli as cli; assert cli.__file__.startswith({str(site)!r}); cli.main()"

    out = subprocess.check_output(
        [sys.executable, "-c", code, "audit", "../x.npy", "--format", "json"], cwd=site
    )

    assert [finding["check"] for finding in json.loads(out)["findings"]] == ["non-finite"]
