"""The watch: says in words when training is finite but going nowhere."""

from datacheck.training.watch.callback import Watch
from datacheck.training.watch.statistics import layer_statistics
from datacheck.training.watch.symptoms import Notice

__all__ = ["Notice", "Watch", "layer_statistics"]
