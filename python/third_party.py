"""third_party.py SOURCES FOLDER: writes the versions and licences of the source packages that the wheel carries."""

import shutil
import sys
from pathlib import Path

CARRIED = ["elfutils", "jansson", "libunwind", "libzstd", "libiberty"]
PREFACE = """\
The libraries below are built from Debian's source packages of these versions, with no changes but Debian's. Each
folder here has a package's licences. They are shared libraries in leaktrace.libs and leaktrace/lib, and can be
replaced there.

The exception is the demangler of GNU libiberty, which bin/leaktrace contains, under the LGPL and, in part, the GPL
with a linking exception. To link it with another build, run `make` in leaktrace's source package.

"""


def main(sources: Path, folder: Path) -> None:
    lines = []
    for name in CARRIED:
        [tree] = sources.glob(f"{name}-*")
        [control] = sources.glob(f"{name}_*.dsc")
        (folder / name).mkdir()
        for licence in [tree / "debian/copyright", *tree.glob("**/COPYING*"), *tree.glob("LICENSE")]:
            shutil.copy(licence, folder / name)
        lines.append(control.stem.replace("_", " ") + "\n")
    (folder / "README").write_text(PREFACE + "".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
