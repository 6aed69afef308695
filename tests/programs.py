"""Outside programs that some tests need. CI installs them, so there a missing one is a failure."""

import os
import shutil
import sys
from pathlib import Path

import pytest

# Debian keeps daemons off a user's PATH, and `.ci/run` puts conda-forge's programs in the venv.
FOLDERS = [*os.get_exec_path(), "/usr/sbin", str(Path(sys.prefix, "programs", "bin"))]


def program(name):
    """Return the program's path. Without it the test is skipped, or fails under CI=true."""
    path = shutil.which(name, path=os.pathsep.join(FOLDERS))
    if path is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not installed")
    return path
