"""The `privet` command."""

import os
import signal
import sys

from . import _core


def main() -> int:
    # As in the native program, Ctrl-C ends the process at once; the ledger loses nothing by it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.run_program([b"privet", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
