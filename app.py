"""Starts the Face Explorer app. It takes the options of `face-explorer app`."""

import sys

from explorer.cli import main

if __name__ == "__main__":
    main(["app", *sys.argv[1:]])
