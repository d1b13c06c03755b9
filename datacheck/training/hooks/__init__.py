"""The guard: checks inside the training graph that stop the first bad step.

`install` puts `step` in the place of the model's training step. `step` screens the `batch`, then
checks what a `recording` of the model's own step saw, and undoes a bad step from a `snapshot`.
`diagnosis` then runs that step again, eagerly, to find where it went wrong; `advice` says why.
"""

from datacheck.training.hooks.install import guard, replay
from datacheck.training.hooks.saved import load_batch

__all__ = ["guard", "load_batch", "replay"]
