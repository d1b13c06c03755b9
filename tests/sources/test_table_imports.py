import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd

SCRIPT = """
import sys
from pathlib import Path
from datacheck.sources.formats import arrow_ipc, csv, jsonl, parquet, xlsx
from tests.reading import read_files

assert not {"pyarrow", "duckdb"} & set(sys.modules)
for reader in (arrow_ipc, csv, jsonl, parquet, xlsx):
    assert read_files(reader, Path(sys.argv[1], reader.__name__.rpartition(".")[2])).size == 4
assert "pandas" not in sys.modules
"""


def test_reading_a_file_does_not_import_pandas(tmp_path):
    frame = pd.DataFrame(
        {
            "stray": ["1", "2", "3", "oops"],
            "spelt": ["13/01/2020"] * 4,
            "time": [datetime(2020, 1, 1), None] * 2,
            "category": pd.Categorical(["a", None] * 2),
            "decimal": [Decimal(1), None] * 2,
            "nested": [{"list": [1, None]}, None] * 2,
        },
        index=[5, 3, 2, 9],
    )
    frame.to_feather(tmp_path / "arrow_ipc")
    frame.to_csv(tmp_path / "csv")
    frame.to_json(tmp_path / "jsonl", orient="records", lines=True, date_format="iso")
    frame.to_parquet(tmp_path / "parquet")
    frame.to_excel(tmp_path / "xlsx", engine="openpyxl")
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], check=True, cwd=root)
