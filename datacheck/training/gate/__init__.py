"""The gate: `model.fit`, only after an audit of what it will see.

`fitting` reads fit's arguments into `feeds`, and `admission` audits them. `forward` has a
`rehearsal` trace one step, which `graph` and `losses` turn into plain facts for the checks.
`overflow` and `validation` add what only the gate can see. `rules` tells the guard what the audit
has settled, and `randomness` keeps a seeded run the same.
"""

from datacheck.training.gate.fitting import fit
from datacheck.training.gate.forward import model_facts

__all__ = ["fit", "model_facts"]
