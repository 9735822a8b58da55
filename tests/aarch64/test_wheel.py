"""The aarch64 wheel, on glibc 2.28 and a real kernel."""

import json
import os
import zipfile
from pathlib import Path

from tests.aarch64.emulation import boot
from tests.aarch64.test_programs import LOSES
from tests.support import compile_c, validate

SCRIPT = """
chmod +x /wheel/leaktrace/bin/leaktrace
PATH=/wheel/leaktrace/bin:$PATH
leaktrace run -o trace -- program >/dev/null 2>&1
echo BEGIN; leaktrace report trace --format json | cat; echo END
"""


def test_it_finds_leaks_with_native_stacks_and_holders(tmp_path):
    [wheel] = Path(os.environ["LEAKTRACE_DIST"]).glob("*manylinux_2_28_aarch64*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "root/wheel")
    manylinux = Path(os.environ["LEAKTRACE_MANYLINUX"])
    compiler = manylinux / "compiler/bin/aarch64-conda-linux-gnu-gcc"
    program = compile_c(LOSES, tmp_path, "-mbranch-protection=standard", compiler=compiler)
    glibc = manylinux / "compiler/aarch64-conda-linux-gnu/sysroot/lib64"
    # Every manylinux system has zlib and libgcc.
    libgcc = next(manylinux.glob("compiler/lib/gcc/aarch64-*/*/libgcc_s.so.1"))
    libraries = [*glibc.glob("*.so.?"), manylinux / "libraries/lib/libz.so.1", libgcc]
    console = boot(SCRIPT, [program], libraries, tmp_path)
    report = validate(json.loads(console.partition("BEGIN")[2].rpartition("END")[0]))
    assert report["processes"][0]["warnings"] == []
    lost, kept = report["leaks"]
    assert (lost["reach"], lost["culprit"]["function"]) == ("unreachable", "reserve")
    assert "lose" in json.dumps(lost)
    assert "kept" in [hop["name"] for hop in kept["path"]]
