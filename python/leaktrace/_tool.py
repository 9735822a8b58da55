"""Where the tool is: inside an installed package, or in the build folder of a checkout."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_FOLDER = _PACKAGE / "bin"
if not _FOLDER.is_dir():
    _FOLDER = Path(os.environ.get("LEAKTRACE_BUILD") or _PACKAGE.parents[1] / "build")

TOOL = str(_FOLDER / "leaktrace")
