"""Weather radar frames: read them as levels, and find the echo that is not rain."""

from datacheck.radar.eccc import read
from datacheck.radar.phantom import contaminated, dominated, phantom_mask
from datacheck.radar.polar import polar_mask

__all__ = ["contaminated", "dominated", "phantom_mask", "polar_mask", "read"]
