"""CleanVision, with its defaults."""

import sys

from cleanvision import Imagelab

lab = Imagelab(data_path=sys.argv[1], verbose=False)
lab.find_issues(verbose=False)
print(lab.issue_summary)
