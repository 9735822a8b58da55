"""Our declarations of NVIDIA's interfaces, against the toolkit's headers and the real libcupti."""

import re
import shutil
import signal

import pytest

from tests.cuda.machine import REAL, TOOLKIT
from tests.support import ROOT, checked, compile_c, run

CUPTI_HOMES = [home for home in (TOOLKIT, TOOLKIT / "extras/CUPTI") if (home / "include/cupti.h").exists()]


def toolkit_version():
    found = re.search(r"#define CUDA_VERSION (\d+)", (TOOLKIT / "include/cuda.h").read_text())
    return int(found[1])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Compiling is itself the check of every layout and constant."""
    if not CUPTI_HOMES or toolkit_version() < 13000 or not shutil.which("cc"):
        pytest.skip("needs a compiler and the CUDA toolkit, 13.0 or later (CUDA_HOME)")
    home = CUPTI_HOMES[0]
    sources = [ROOT / "preload/cuda/functions.c", ROOT / "preload/cuda/arrays.c"]
    flags = [f"-I{ROOT}", f"-I{TOOLKIT}/include", f"-I{home}/include", f"-L{home}/lib64", f"-Wl,-rpath,{home}/lib64"]
    directory = tmp_path_factory.mktemp("declarations")
    return compile_c(ROOT / "tests/cuda/declarations.c", directory, *sources, *flags, "-lcupti")


@pytest.fixture(scope="module")
def functions(program):
    return [line.split() for line in checked(run([program])).stdout.splitlines()]


def test_callback_ids_are_those_of_the_headers(functions):
    header = (CUPTI_HOMES[0] / "include/cupti_driver_cbid.h").read_text()
    ids = dict(re.findall(r"CUPTI_DRIVER_TRACE_CBID_(\w+)\s*=\s*(\d+)", header))
    ours = {symbol: callback_id for symbol, _, _, callback_id, _ in functions if callback_id != "0"}
    assert len(ours) > 30
    assert ours == {symbol: ids[symbol] for symbol in ours}


def test_libcupti_names_each_callback_id_as_we_do(program, functions):
    done = run([program, "ask"])
    if done.returncode == -signal.SIGSEGV and not REAL:
        pytest.skip("this libcupti crashes without a driver, as that of CUDA 13.2 does")
    names = [line.split()[-1] for line in checked(done).stdout.splitlines()]
    assert names == [symbol if callback_id != "0" else "-" for symbol, _, _, callback_id, _ in functions]


def test_we_know_every_current_form_of_each_function(functions):
    header = (TOOLKIT / "include/cudaTypedefs.h").read_text()
    forms = re.findall(r"PFN_(\w+)_v(\d+)(?:_ptsz)?\)\((.*)\);", header)
    driver_functions = [row for row in functions if not row[0].startswith("cupti")]
    for name in {row[1] for row in driver_functions}:
        ours = {int(row[2]) for row in driver_functions if row[1] == name}
        theirs = [(int(version), parameters) for other, version, parameters in forms if other == name]
        current = [(version, parameters) for version, parameters in theirs if version >= min(ours)]
        assert {version for version, _ in current} == ours, name
        assert all(parameters.count(",") < 6 for _, parameters in current), name
