"""imagededup's perceptual hash, with its defaults."""

import sys

from imagededup.methods import PHash

found = PHash(verbose=False).find_duplicates(image_dir=sys.argv[1], recursive=True)
print(sum(map(bool, found.values())), "images have a duplicate")
