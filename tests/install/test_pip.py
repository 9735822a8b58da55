"""pip installs of a wheel, a source package and a git URL, each used from outside the checkout."""

import json
import os
import re
import shutil
import site
import sys
import zipfile

import pytest
from elftools.elf.elffile import ELFFile

from tests.support import ROOT, checked, run, validate

VERSION = (ROOT / "VERSION").read_text().strip()
GLIBC = {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"}
# Three whole builds: unoptimised ones keep that short. No variable may lead back to the checkout.
ENVIRONMENT = {"CFLAGS": "-O0", "LEAKTRACE_BUILD": None, "PYTHONPATH": None}

LEAK = """
import leaktrace

assert leaktrace.is_traced()
frames = []
for _ in range(40):
    frame = bytearray(100_000)
    frames.append(frame[1:])
"""


def build(kind, directory):
    command = [sys.executable, "-m", "build", "--no-isolation", "--skip-dependency-check", f"--{kind}"]
    checked(run([*command, "-o", directory, ROOT], env=ENVIRONMENT))
    (package,) = directory.iterdir()
    return package


def install(requirement, venv):
    """The new environment sees this one's packages (the build back end, torch, pytest), so no index is needed."""
    checked(run([sys.executable, "-m", "venv", "--without-pip", venv]))
    (packages,) = venv.glob("lib/python*/site-packages")
    (packages / "tests.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    options = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--ignore-installed"]
    checked(run([venv / "bin/python", "-m", "pip", "install", *options, requirement], env=ENVIRONMENT))
    return venv / "bin"


def use(*command, cwd):
    return run(command, cwd=cwd, env={**ENVIRONMENT, "PATH": os.defpath})


def diagnose(scripts, program, directory):
    """The line that the installed command blames."""
    tool = scripts / "leaktrace"
    assert VERSION in checked(use(tool, "--version", cwd=directory)).stdout
    assert checked(use(tool, "libpath", cwd=directory)).stdout.startswith(str(scripts.parent))
    (directory / "program.py").write_text(program)
    checked(use(tool, "run", "-o", "trace", "--", scripts / "python", "program.py", cwd=directory))
    report = validate(json.loads(checked(use(tool, "report", "trace", "--format", "json", cwd=directory)).stdout))
    return report["leaks"][0]["culprit"]["source"]


def needed(path):
    with path.open("rb") as file:
        return {tag.needed for tag in ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}


def check_wheel_contents(wheel):
    assert re.fullmatch(rf"leaktrace-{VERSION}-py3-none-manylinux_2_\d+_x86_64\.whl", wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read(f"leaktrace-{VERSION}.dist-info/METADATA").decode()
        notices = archive.read("leaktrace/third-party/README").decode()
        names = archive.namelist()
    assert all("extra ==" in line for line in metadata.splitlines() if line.startswith("Requires-Dist"))
    assert all(f": {project} " in notices for project in ["elfutils", "jansson", "libiberty", "libunwind", "xz-utils"])
    assert {"leaktrace/py.typed", "leaktrace/include/leaktrace.h", "leaktrace/third-party/LGPL-3"} <= set(names)


def check_only_glibc_comes_from_the_system(package):
    libraries = list((package / "lib").iterdir())
    assert needed(package / "bin/leaktrace") <= GLIBC
    assert needed(package / "lib/libleaktrace.so") <= GLIBC
    for library in libraries:
        assert needed(library) <= GLIBC | {other.name for other in libraries}

    # The system has a libunwind too, so look at which one a traced process really maps.
    preload = {"LD_PRELOAD": package / "lib/libleaktrace.so", "LEAKTRACE_OUTPUT": package.parent / "maps-trace"}
    maps = checked(run(["cat", "/proc/self/maps"], env=preload)).stdout
    mapped = set(re.findall(r"/\S*/lib(?:unwind|lzma)\S*", maps))
    assert mapped == {str(library) for library in libraries if library.name != "libleaktrace.so"}


# One test, since every xdist worker would build a shared wheel again.
def test_the_wheel_stands_alone_and_does_the_main_job(tmp_path):
    wheel = build("wheel", tmp_path / "dist")
    check_wheel_contents(wheel)
    scripts = install(wheel, tmp_path / "venv")
    (package,) = tmp_path.glob("venv/lib/python*/site-packages/leaktrace")
    check_only_glibc_comes_from_the_system(package)

    example = (ROOT / "examples/train.py").read_text()
    assert diagnose(scripts, example, tmp_path) == "validation_losses.append(loss)"

    (tmp_path / "test_it.py").write_text("import leaktrace\ndef test_it():\n    assert leaktrace.is_traced()\n")
    checked(use(scripts / "python", "-m", "pytest", "--leaktrace", "test_it.py", cwd=tmp_path))

    checked(use(scripts / "leaktrace", "kernel", "--sys-prefix", cwd=tmp_path))
    kernel = json.loads((tmp_path / "venv/share/jupyter/kernels/leaktrace/kernel.json").read_text())
    assert kernel["argv"][0] == str(scripts / "python")


@pytest.mark.parametrize("source", ["sdist", "git"])
def test_an_install_from_source_does_the_main_job(tmp_path, source):
    requirement = build("sdist", tmp_path / "dist")
    if source == "git":
        # A repository of the working tree, which need not be committed, or a checkout at all.
        shutil.unpack_archive(requirement, tmp_path)
        repository = tmp_path / f"leaktrace-{VERSION}"
        (repository / "PKG-INFO").unlink()
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for arguments in [["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Import"]]:
            checked(run([*git, *arguments]))
        requirement = f"git+{repository.as_uri()}"

    scripts = install(requirement, tmp_path / "venv")

    assert diagnose(scripts, LEAK, tmp_path) == "frames.append(frame[1:])"
