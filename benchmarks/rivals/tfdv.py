"""TensorFlow Data Validation as its guide runs it: statistics, a schema, and anomalies."""

import sys
from pathlib import Path

import tensorflow_data_validation as tfdv
from apache_beam.options.pipeline_options import PipelineOptions

folder = Path(sys.argv[1])


def statistics(split):
    if (path := folder / f"{split}.parquet").exists():
        import pandas as pd

        return tfdv.generate_statistics_from_dataframe(pd.read_parquet(path))
    # Beam's default runner would download a program.
    options = PipelineOptions(runner="apache_beam.runners.portability.fn_api_runner.FnApiRunner")
    return tfdv.generate_statistics_from_tfrecord(f"{folder}/{split}-*", pipeline_options=options)


train, other = statistics("train"), statistics("val" if any(folder.glob("val-*")) else "test")
print(len(tfdv.validate_statistics(other, tfdv.infer_schema(train)).anomaly_info), "anomalies")
