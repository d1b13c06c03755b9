import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests import tfrecords
from tests.findings import found, mended, only


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", ">f4", "complex64"])
def test_counts_and_places(rng, dtype):
    x = rng.normal(size=(300, 40, 10)).astype(dtype)
    x[3, 1, 2], x[299, 39, 9], x[299, 0, 0] = np.nan, np.inf, -np.inf

    finding = only(audit(x), "non-finite")

    assert (finding.severity, finding.count, finding.samples.tolist()) == ("error", 3, [3, 299])
    assert finding.where.startswith("data sample 3, cell [1, 2")
    assert audit(mended(finding, x=x)["x"]).passed


def test_in_a_table_only_infinity_counts(rng):
    df = pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"])
    df.loc[4, "a"], df.loc[9, "a"] = np.nan, np.inf

    report = audit(df)

    assert only(report, "non-finite").samples.tolist() == [9]
    assert only(report, "missing-values").samples.tolist() == [4]
    assert found(audit(mended(only(report, "non-finite"), df=df)["df"]), "non-finite") == []


def test_a_record_is_named_and_the_lost_mask_blamed(tmp_path, rng):
    rows = [{"ref": rng.normal(size=16).astype("f4")} for _ in range(20)]
    rows[13]["ref"][5] = np.nan
    tfrecords.write(tmp_path / "a.tfrecord", rows[:10])
    tfrecords.write(tmp_path / "b.tfrecord", rows[10:])

    finding = only(audit(tmp_path), "non-finite")

    assert finding.samples.tolist() == [13]
    assert finding.where.endswith("b.tfrecord, record 3, cell [5]")
    assert "mask was lost" in finding.cause
