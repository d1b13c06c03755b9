"""What was seen of a live loader, beyond its samples."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LoaderFacts:
    batch_size: int  #: the samples came in these batches, in the order that training gets them
    is_augmented: bool = False  #: values change from pass to pass, so copies cannot be recognised
