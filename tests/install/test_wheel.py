"""The wheel that `make wheel` leaves, on glibc 2.28. `make test-wheel` runs this."""

import json
import os
import platform
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import checked, compile_c, run, validate

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("LEAKTRACE_DIST" not in os.environ, reason="run by `make test-wheel`"),
]
PACKAGE_OF = {"libdw": "elfutils", "libelf": "elfutils", "libjansson": "jansson"}
NATIVE = """
#include <stdlib.h>
__attribute__((noinline)) static void *reserve(void) { return malloc(100000); }
void lose(void) { *(volatile char *)reserve() = 1; }
"""
PROGRAM = """
import ctypes, os

print(os.confstr("CS_GNU_LIBC_VERSION"))
native, frames = ctypes.CDLL("./libnative.so"), []
for _ in range(40):
    frames.append(bytearray(200_000))
    native.lose()
"""


@pytest.fixture
def wheel():
    [path] = Path(os.environ["LEAKTRACE_DIST"]).glob(f"*manylinux_2_28_{platform.machine()}*.whl")
    return path


def test_each_library_that_it_carries_has_its_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        [metadata] = [archive.read(name).decode() for name in names if name.endswith("/METADATA")]
    carried = {re.match(r"[a-z0-9]+", Path(name).name)[0] for name in names if ".so" in name} - {"libleaktrace"}
    assert {"libdw", "libunwind"} <= carried
    for library in carried:
        assert any(name.startswith(f"leaktrace/third-party/{PACKAGE_OF.get(library, library)}/") for name in names)
    assert re.search(r"^License-Expression: Apache-2\.0 AND .*LGPL-3\.0", metadata, re.MULTILINE)


def test_it_finds_leaks_on_glibc_2_28_with_native_stacks(wheel, tmp_path):
    prefix = Path(os.environ["LEAKTRACE_MANYLINUX"])
    [glibc] = prefix.glob("*-conda-linux-gnu/sysroot/lib64")
    [loader] = glibc.glob("ld-linux-*")
    site = tmp_path / "site"
    checked(run([sys.executable, "-m", "pip", "install", "--no-index", "--target", site, wheel]))
    python, tool = shutil.copy(prefix / "bin/python", tmp_path), site / "leaktrace/bin/leaktrace"
    for program in (python, tool):
        checked(run([Path(sys.executable).with_name("patchelf"), "--set-interpreter", loader, program]))
    compile_c(NATIVE, tmp_path, "-g", "-O0", "-shared", "-fPIC", name="libnative.so")
    (tmp_path / "program.py").write_text(PROGRAM)
    # That loader finds nothing of this system's. Every manylinux system has zlib, and libgcc with it.
    (tmp_path / "system").mkdir()
    for library in ("libz.so.1", "libgcc_s.so.1", "libffi.so.8"):
        shutil.copy(prefix / "lib" / library, tmp_path / "system")
    variables = {"LD_LIBRARY_PATH": f"{glibc}:{tmp_path}/system", "PYTHONHOME": prefix}

    # In about half of the layouts, the library lands in a gap between the loader's segments.
    for trace in (f"trace{number}" for number in range(10)):
        done = checked(run([tool, "run", "-o", trace, "--", python, "program.py"], cwd=tmp_path, env=variables))
        assert done.stdout == "glibc 2.28\n"
        done = checked(run([tool, "report", trace, "--format", "json"], cwd=tmp_path, env=variables))
        report = validate(json.loads(done.stdout))
        assert report["processes"][0]["warnings"] == []
        kept, lost = report["leaks"]
        assert kept["culprit"]["source"] == "frames.append(bytearray(200_000))"
        assert lost["culprit"]["function"] == "reserve"
        assert "lose" in json.dumps(lost)
