"""The `voxreg` command: the compiled program's own code, with LAS files and bags added."""

import os
import signal
import sys

from voxreg import _core


def main() -> int:
    # Python's own handling would hide both signals from the command.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command([b"voxreg", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
