"""The gate: `model.fit`, only after an audit of what it will see.

`fitting` reads fit's arguments into `feeds`. `forward` traces one step on a batch, and `graph` and
`losses` turn what it saw into plain facts for the checks. `overflow` adds what a cast would ruin.
`rules` tells the guard what the audit has settled, and `randomness` keeps a seeded run the same.
"""

from datacheck.training.gate.fitting import fit
from datacheck.training.gate.forward import model_facts

__all__ = ["fit", "model_facts"]
