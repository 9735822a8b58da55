"""third_party.py PREFIX FOLDER: writes the versions and licences of what the wheel carries from a conda prefix."""

import json
import platform
import shutil
import sys
from pathlib import Path

CARRIED = ["elfutils", "jansson", "libunwind", "zstd", "liblzma", "bzip2"]
BINUTILS = f"binutils_impl_linux-{platform.machine().replace('x86_64', '64')}"  # which libiberty is a part of
PREFACE = """\
The libraries below are unmodified builds from conda-forge, whose recipe for each says where its source is. They
are shared libraries in leaktrace.libs and leaktrace/lib, and can be replaced there. Each folder here has a licence.

bin/leaktrace also contains the demangler of GNU libiberty, under the LGPL and, in part, the GPL with a linking
exception. To link it with another build, run `make` in leaktrace's source package.

"""


def main(prefix: Path, folder: Path) -> None:
    records = [json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json")]
    packages = {record["name"]: record for record in records}
    lines = []
    for name in CARRIED:
        package = packages[name]
        shutil.copytree(Path(package["extracted_package_dir"]) / "info/licenses", folder / name)
        lines.append(f"{name} {package['version']} (build {package['build']}): {package['license']}\n")
    shutil.copytree(Path(packages[BINUTILS]["extracted_package_dir"]) / "info/licenses", folder / "libiberty")
    (folder / "README").write_text(PREFACE + "".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
