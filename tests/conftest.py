import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of real public data sets."""
    folder = os.environ.get("DATACHECK_REAL_DATA")
    if not folder:
        pytest.skip("DATACHECK_REAL_DATA is not set")
    return Path(folder).resolve()
