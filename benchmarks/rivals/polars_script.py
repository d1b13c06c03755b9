"""What a careful engineer writes for Parquet: statistics and exact row hashes, nothing else."""

import sys
from pathlib import Path

import polars as pl
import polars.selectors as cs

hashes = {}
for split in ("train", "test"):
    table = pl.read_parquet(Path(sys.argv[1]) / f"{split}.parquet")
    numbers = table.select(cs.numeric())
    statistics = table.null_count(), numbers.min(), numbers.max(), numbers.mean(), numbers.std()
    finite = table.select(cs.float().is_finite().all())
    hashes[split] = table.hash_rows().to_frame("row")
repeated = hashes["train"].height - hashes["train"].n_unique()
print(repeated, "repeated,", hashes["test"].join(hashes["train"], "row", "semi").height, "leaked")
