"""The aarch64 wheel, on glibc 2.28 and a real kernel."""

import json
import os
import re
import zipfile
from pathlib import Path

from tests.aarch64.emulation import boot
from tests.aarch64.test_programs import LOSES
from tests.support import compile_c, validate

SCRIPT = """
chmod +x /wheel/leaktrace/bin/leaktrace
PATH=/wheel/leaktrace/bin:$PATH
mv /bin/program .
# A signature differs in each run.
for trace in 1 2 3 4 5 6; do
    leaktrace run -o $trace -- ./program >/dev/null 2>&1
    echo BEGIN; leaktrace report $trace --format json | cat; echo END
done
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
    reports = [validate(json.loads(text)) for text in re.findall("BEGIN(.*?)END", console, re.DOTALL)]
    assert len(reports) == 6, console
    for report in reports:
        assert (report["processes"][0]["exit_code"], report["processes"][0]["warnings"]) == (0, [])
        lost, kept = report["leaks"]
        assert (lost["reach"], lost["culprit"]["function"]) == ("unreachable", "reserve")
        assert all(f'"{function}"' in json.dumps(lost) for function in ("lose", "main"))
        assert "kept" in [hop["name"] for hop in kept["path"]]
