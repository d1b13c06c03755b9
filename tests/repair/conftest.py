import pytest

from datacheck.repair import sorting
from datacheck.repair.writers import arrays
from datacheck.sources import named_arrays
from datacheck.sources.formats.csv import parser


@pytest.fixture
def small_buckets(monkeypatch):
    """Small data then takes the paths that large data does."""
    monkeypatch.setattr(sorting, "BUCKET_BYTES", 2000)
    monkeypatch.setattr(sorting, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(sorting, "MOST_BUCKETS", 4)
    monkeypatch.setattr(named_arrays, "SHARD_BYTES", 4000)
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(parser, "PIECE_BYTES", 1500)
    monkeypatch.setattr("datacheck.sources.arrow.COLUMN_BYTES", 8 << 10)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
