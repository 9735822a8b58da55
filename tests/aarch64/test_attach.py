"""Attaching, which needs a kernel. This one has 16 KiB pages."""

import re

from tests.aarch64.emulation import boot, cross_compile, debian_libraries
from tests.support import LIBRARY, ROOT, TOOL

PROGRAMS = ROOT / "tests/live/programs"
JOBS = ["sleep", "epoll", "read", "fork"]

SCRIPT = """
mkfifo input
old_blocks <input & program=$!
exec 3>input
sleep 1
leaktrace attach $program -o old >/dev/null 2>attaching & tool=$!
while kill -0 $tool && ! grep -q Ctrl-C attaching; do sleep 0.2; done
cat attaching
echo >&3; sleep 3
kill -TERM $tool; wait $tool
exec 3>&-; wait $program; echo "old_blocks exited $?"
leaktrace why old | cat

for job in JOBS; do
    busy $job <input & program=$!
    exec 3>input
    sleep 1
    leaktrace attach $program -o $job --seconds 0.2 >/dev/null; echo "attach to $job exited $?"
    exec 3>&-; wait $program; echo "busy $job exited $?"
done
""".replace("JOBS", " ".join(JOBS))


def test_an_attach_finds_older_blocks_and_does_no_harm(tmp_path):
    flags = ["-mbranch-protection=standard"]
    programs = [cross_compile(PROGRAMS / f"{name}.c", tmp_path, *flags, name=name) for name in ("old_blocks", "busy")]
    console = boot(SCRIPT, [TOOL, LIBRARY, *programs], debian_libraries(), tmp_path)
    assert re.findall(r"exited (\d+)", console) == ["0"] * (1 + 2 * len(JOBS)), console
    for holder in ("in_main_heap", "in_threads_heap", "mapped", "aligned"):
        assert re.search(rf"\d MiB +cpu +{holder} in static data", console), console
