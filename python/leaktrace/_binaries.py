"""Where the tool and the library are: inside an installed package, or in the build folder of a checkout."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

if (_PACKAGE / "bin").is_dir():
    TOOL = _PACKAGE / "bin/leaktrace"
    LIBRARY = _PACKAGE / "lib/libleaktrace.so"
else:
    _BUILD = Path(os.environ.get("LEAKTRACE_BUILD") or _PACKAGE.parents[1] / "build")
    TOOL = _BUILD / "leaktrace"
    LIBRARY = _BUILD / "libleaktrace.so"
