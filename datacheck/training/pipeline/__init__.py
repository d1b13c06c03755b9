"""`datacheck train`: from one config file to an evaluated model, if the audit passes.

`running` takes a `job` through its stages. The `admission` audits the staged data, which a `seal`
then keeps from changing. The `feed` fits `features`, `target` and `selection` on the training
split, and makes a `stream` of batches for the `loop`. The `holdout` is scored last. All is kept in
the run's `folder`. TensorFlow is imported only once the data has passed.
"""

from datacheck.training.pipeline.running import Run, train
from datacheck.training.pipeline.seal import DataChanged

__all__ = ["DataChanged", "Run", "train"]
