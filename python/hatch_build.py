"""Builds the C parts for a wheel, by calling make."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Any one of the headers will do; then the package for apt, and that for dnf.
NEEDS = [
    (["stdio.h"], "libc6-dev", "glibc-devel"),
    (["jansson.h"], "libjansson-dev", "jansson-devel"),
    (["elfutils/libdwfl.h"], "libdw-dev", "elfutils-devel"),
    (["libiberty/demangle.h", "demangle.h"], "libiberty-dev", "binutils-devel"),
    (["libunwind.h"], "libunwind-dev", "libunwind-devel"),
]


def compiler() -> list[str]:
    return shlex.split(os.environ.get("CC", "cc"))


def missing_packages() -> list[tuple[str, str]]:
    command = [*compiler(), *shlex.split(os.environ.get("CFLAGS", "")), "-E", "-x", "c", "-"]

    def has(header: str) -> bool:
        return not subprocess.run(command, input=f"#include <{header}>".encode(), capture_output=True).returncode

    has_compiler = shutil.which(compiler()[0])
    tools = [(tool, tool) for tool, found in [("make", shutil.which("make")), ("gcc", has_compiler)] if not found]
    return tools + [(apt, dnf) for headers, apt, dnf in NEEDS if not has_compiler or not any(map(has, headers))]


def check_machine() -> None:
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        raise SystemExit("leaktrace runs only on Linux, on x86-64 or aarch64.")
    if missing := missing_packages():
        apt, dnf = map(" ".join, zip(*missing, strict=True))
        raise SystemExit(
            "To build leaktrace, first install the missing packages:\n"
            f"    apt-get install {apt}\n"
            f"    dnf install {dnf}\n"
            "On RHEL and its relatives, some are in the EPEL and the CRB (or PowerTools) repositories."
        )


class NativeBuild(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        check_machine()
        if version == "editable":
            self._make("all")
            return

        self._scratch = tempfile.TemporaryDirectory(prefix="leaktrace-wheel-")
        scratch = Path(self._scratch.name)
        tree = scratch / "tree"
        # A warning that is new in the user's compiler must not stop an install.
        flags = os.environ.get("CFLAGS", "-O2") + " -Wno-error"
        self._make("install", f"BUILD={scratch / 'build'}", f"DESTDIR={tree}", "PREFIX=", f"CFLAGS={flags}")
        shutil.rmtree(tree / "lib/pkgconfig")
        if extras := os.environ.get("LEAKTRACE_WHEEL_EXTRAS"):  # from `make wheel`
            shutil.copytree(extras, tree, dirs_exist_ok=True)
            build_data["force_include"][str(tree / "third-party")] = "leaktrace/third-party"

        build_data["pure_python"] = False
        target = subprocess.check_output([*compiler(), "-dumpmachine"], text=True)
        build_data["tag"] = f"py3-none-linux_{target.partition('-')[0]}"
        for folder in ["bin", "lib", "include", "share/leaktrace/schemas"]:
            build_data["force_include"][str(tree / folder)] = f"leaktrace/{Path(folder).name}"
        build_data["shared_data"][str(tree / "share/man")] = "share/man"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._scratch.cleanup()

    def _make(self, *arguments: str) -> None:
        # When make started the packaging, its flags and variables are not meant for this build.
        environment = {**os.environ, "MAKEFLAGS": ""}
        command = ["make", "--silent", f"-j{len(os.sched_getaffinity(0))}", *arguments]
        if subprocess.call(command, cwd=self.root, env=environment) != 0:
            raise SystemExit("leaktrace could not be built: see the errors above.")
