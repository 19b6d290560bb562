"""The perch command, which the wheel carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from perch._site_packages import FOLDERS


def main() -> NoReturn:
    command = Path(__file__).parent / "perch"
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(command, ["perch", *sys.argv[1:]], os.environ | {"PERCH_SITE_PACKAGES": FOLDERS})


if __name__ == "__main__":
    main()
