"""Builds the C parts for a wheel, by calling make."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "ld-linux-x86-64.so.2"}
OLDEST_MANYLINUX = 17
BUILD_FAILED = """leaktrace could not be built. It needs Linux on x86-64, and on Debian or Ubuntu these packages:
    apt-get install make gcc libc6-dev libjansson-dev libdw-dev libelf-dev libiberty-dev libunwind-dev"""


def platform_tag(binaries: list[Path]) -> str:
    """manylinux only if the binaries themselves show that they need nothing but glibc and each other."""
    headers = subprocess.check_output(["objdump", "-p", *binaries], text=True)
    needed = set(re.findall(r"^\s*NEEDED\s+(\S+)", headers, re.MULTILINE))
    if needed - GLIBC - {binary.name for binary in binaries}:
        return "linux_x86_64"
    newest = max(OLDEST_MANYLINUX, *map(int, re.findall(r"GLIBC_2\.(\d+)", headers)))
    return f"manylinux_2_{newest}_x86_64"


class NativeBuild(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            self._make("all")
            return

        self._scratch = tempfile.TemporaryDirectory(prefix="leaktrace-wheel-")
        scratch = Path(self._scratch.name)
        tree = scratch / "tree"
        # A warning that is new in the user's compiler must not stop an install.
        flags = os.environ.get("CFLAGS", "-O2") + " -Wno-error"
        self._make("wheel-files", f"BUILD={scratch / 'build'}", f"DESTDIR={tree}", "PREFIX=", f"CFLAGS={flags}")
        shutil.rmtree(tree / "lib/pkgconfig")

        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + platform_tag([*tree.glob("bin/*"), *tree.glob("lib/*")])
        for folder in ["bin", "lib", "include", "share/leaktrace/schemas"]:
            build_data["force_include"][str(tree / folder)] = f"leaktrace/{Path(folder).name}"
        build_data["shared_data"][str(tree / "share/man")] = "share/man"
        notices = tree / "share/doc/leaktrace/third-party"
        if notices.exists():
            build_data["force_include"][str(notices)] = "leaktrace/third-party"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._scratch.cleanup()

    def _make(self, *arguments: str) -> None:
        # When make started the packaging, its flags and variables are not meant for this build.
        environment = {**os.environ, "MAKEFLAGS": ""}
        command = ["make", "--silent", f"-j{len(os.sched_getaffinity(0))}", *arguments]
        if not shutil.which("make") or subprocess.call(command, cwd=self.root, env=environment) != 0:
            raise SystemExit(BUILD_FAILED)
