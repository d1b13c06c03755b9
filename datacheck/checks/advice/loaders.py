"""What the checks say alike about live loaders."""

from dataclasses import replace

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import Skipped
from datacheck.findings import Finding
from datacheck.scan.runner import Scan
from datacheck.sources.loader_facts import Call, LoaderFacts, Pass

WORKERS_FIX = (
    "# In __iter__, give each worker its own share of the samples:\n"
    "worker = torch.utils.data.get_worker_info()\n"
    "if worker is not None:\n"
    "    samples = itertools.islice(samples, worker.id, None, worker.num_workers)"
)


class Hidden(Skipped):
    """A loader hides what the check looks for. The audit tries again upstream, if it can."""


def loaders_of(scan: Scan) -> dict[str, LoaderFacts]:
    return {name: facts for name in scan.splits if (facts := scan.dataset.loader(name))}


def require_one_lap(scan: Scan) -> None:
    for name, facts in loaders_of(scan).items():
        if facts.is_repeated:
            raise Hidden(f"the {name} loader repeats samples by design")


def labels_changed(first: Pass, second: Pass) -> float:
    """How many labels one pass would have to change to have those of the other."""
    _, index = np.unique(np.append(first.labels, second.labels), return_inverse=True)
    signs = np.repeat([1, -1], [len(first.labels), len(second.labels)])
    return float(np.abs(np.bincount(index, signs)).sum() / 2)


def place_of(*calls: Call | None) -> str | None:
    return next((call.place for call in calls if call and call.place), None)


def shuffling_fix(facts: LoaderFacts, buffer: int) -> str:
    """How to shuffle samples anew in each epoch, in the loader's own library."""
    batch_size = facts.batch_size or 32
    within = f" in {facts.code}" if facts.code else ""
    if facts.library == "torch" and not facts.orderer:
        return f"loader = DataLoader(dataset, batch_size={batch_size}, shuffle=True)"
    if facts.library == "keras":
        return (
            f"# Index the arrays through self.order{within}, and renew it before each epoch:\n"
            "def on_epoch_begin(self):\n"
            "    self.order = np.random.permutation(len(self.x))"
        )
    if facts.library != "tf.data":
        return (
            f"# Draw a new order{within} for each epoch, and cut the batches from it.\n"
            "order = np.random.permutation(len(x))"
        )
    own = facts.structure.sample_buffer
    is_written = own and own.call.text.startswith(".shuffle") and own.size < buffer
    lead = f"Enlarge {own.call}" if own and is_written else "Shuffle samples"
    return (
        f"# {lead}, after any cache and before batching.\n"
        f"dataset = dataset.shuffle({buffer}).batch({batch_size})"
    )


def whole_buffer(facts: LoaderFacts, more: int, samples: int) -> int:
    """One buffer that mixes at least as well as the loader's own followed by `more`."""
    own = facts.structure.sample_buffer
    return max(more, min(samples, more + own.size)) if own and own.size > 0 else more


def with_batches(facts: LoaderFacts | None) -> LoaderFacts | None:
    """The loader, if its pass came in the batches that training gets."""
    buffer = facts.structure.largest_buffer if facts else None
    if buffer and buffer.is_too_large:
        raise Skipped("the loader was read without its shuffle, which does not fit in memory")
    return facts if facts and facts.batch_size else None


def may_alter_batches(facts: LoaderFacts, means: Array) -> bool:
    """Padding or one random draw sets a batch apart. A poor order also ties it to the next."""
    centred = means - means.mean()
    lagged, spread = centred[1:] @ centred[:-1], centred @ centred
    return facts.is_augmented and bool(lagged <= spread * min(0.7, 4 / len(means) ** 0.5))


def reading(facts: LoaderFacts) -> str:
    own = facts.structure.sample_buffer
    return f"through {own.call}" if own else "from this loader"


def blaming_split(finding: Finding, scan: Scan) -> Finding:
    """Dropping the copies would not mend a split that is drawn at random."""
    own, training = (
        scan.dataset.loader(name) for name in (finding.split or "", scan.training.name)
    )
    if not own or not training:
        return finding
    is_recut = own.structure.cut and training.structure.cut
    if not is_recut and own.structure.files.isdisjoint(training.structure.files):
        return finding
    return replace(
        finding,
        cause="The loaders cut the data in different places: see unstable-split.",
        fix="# Apply the fix of unstable-split.",
    )


def blaming_workers(finding: Finding, facts: LoaderFacts | None, sizes: Array) -> Finding:
    """`sizes` are those of the groups of equal samples. A few stray copies are not the workers'."""
    if not facts or facts.workers < 2:
        return finding
    # Blank samples are in no group, and workers that shuffle may drop different last batches.
    if sizes[sizes % facts.workers == 0].sum() < finding.total / 2:
        return finding
    return replace(
        finding,
        cause=f"Each of the {facts.workers} workers runs the whole of "
        f"{facts.code or 'the dataset'}, so each sample arrives once per worker.",
        where=place_of(facts.code) or finding.where,
        fix=WORKERS_FIX,
    )
