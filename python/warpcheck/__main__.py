"""The `warpcheck` command of the wheel."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def run(arguments: list[str]) -> NoReturn:
    """Replaces this process with the command."""
    command = Path(__file__).with_name("bin") / "warpcheck"
    # Python ignores these, and the checked program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, [str(command), *arguments])


def main() -> NoReturn:
    run(sys.argv[1:])


if __name__ == "__main__":
    main()
