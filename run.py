"""Run a study: `python run.py -m sweep`. The same as `nsum run`."""

import sys

from nsum.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
