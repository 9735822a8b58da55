"""Runs aarch64 programs under qemu-user, and under a real kernel in qemu-system."""

import os
import shutil
from pathlib import Path

from tests.support import LIBRARY, ROOT, TOOL, checked, compile_c, run

CACHE = os.environ.get("LEAKTRACE_AARCH64")
SYSTEM = Path(CACHE or "") / "root"
# It has pointer authentication, with a signature that is quick to emulate.
PROCESSOR = "max,pauth-impdef=on"
QEMU = ["qemu-aarch64", "-cpu", f"{PROCESSOR},sve=off", "-L", SYSTEM]
LIBRARIES = ["ld", "libc", "libm", "libdw", "libelf", "libjansson", "libz", "libzstd", "libbz2", "liblzma", "libunwind"]


def cross_compile(source, directory, *flags, name="program"):
    return compile_c(source, directory, *flags, name=name, compiler="aarch64-linux-gnu-gcc")


def wrap(script, program):
    """Writes a script that runs `program` in qemu-user. The program is traced if the script is."""
    qemu = " ".join(map(str, QEMU))
    script.write_text(
        "#!/bin/sh\n"
        f"export PYTHONHOME={SYSTEM}/usr OMP_NUM_THREADS=1\n"
        f"export PYTHONPATH={CACHE}/site-packages${{PYTHONPATH:+:$PYTHONPATH}}\n"
        f'exec {qemu} -0 {program} ${{LD_PRELOAD:+-E LD_PRELOAD={LIBRARY}}} {program} "$@"\n'
    )
    script.chmod(0o755)
    return script


def emulated_build(folder):
    """A folder that stands for a build and has a `python`. Its library is empty, as the scripts are this machine's."""
    compile_c("", folder, "-shared", name=LIBRARY.name)
    wrap(folder / TOOL.name, TOOL)
    wrap(folder / "python", SYSTEM / "usr/bin/python3.11")
    return folder


def debian_libraries():
    found = [path for name in LIBRARIES for path in SYSTEM.glob(f"**/lib/aarch64-linux-gnu/{name}[.-]*")]
    return [path for path in found if ".so." in path.name and path.exists()]


def boot(script, programs, libraries, scratch):
    """Runs a shell script in a machine with no network or disk, and returns what it printed."""
    root = scratch / "root"
    for folder in ("bin", "dev", "proc", "tmp", "lib"):
        (root / folder).mkdir(parents=True)
    (root / "lib64").symlink_to("lib")
    for library in libraries:
        shutil.copy(library, root / "lib")
    for program in (SYSTEM / "bin/busybox", *programs):
        shutil.copy(program, root / "bin")
    start = "/bin/busybox --install /bin; mount -t proc proc /proc; mount -t devtmpfs dev /dev; cd /tmp"
    (root / "init").write_text(f"#!/bin/busybox sh\n{start}\n{script}\npoweroff -f\n")
    (root / "init").chmod(0o755)
    checked(run(["sh", "-c", "find . | busybox cpio -o -H newc >../initrd"], cwd=root))
    machine = ["-M", "virt", "-cpu", f"{PROCESSOR},lpa2=off", "-m", "1G", "-nic", "none", "-nographic", "-no-reboot"]
    kernel = ["-kernel", f"{CACHE}/kernel/vmlinuz", "-initrd", scratch / "initrd"]
    options = "quiet panic=-1 cryptomgr.notests"
    return checked(run(["qemu-system-aarch64", *machine, *kernel, "-append", options], cwd=ROOT, timeout=900)).stdout
