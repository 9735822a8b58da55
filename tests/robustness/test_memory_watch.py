"""What counts against a memory limit."""

from pathlib import Path

import pytest

from tests.robustness.helpers import PROGRAMS, PYTHON, unshare
from tests.support import LIBRARY, TOOL, checked, run

MIB = 1 << 20
STAT = "anon 1\nactive_file {cache}\ninactive_file {cache}\nslab_reclaimable {cache}\n"


@pytest.mark.parametrize(
    ("maximum", "high", "cache", "taken"),
    [
        ("max", "max", 0, True),
        (301 * MIB, "max", 0, False),  # nearly all of it is the kernel's
        ("max", 301 * MIB, 0, False),
        (900 * MIB, 301 * MIB, 0, False),
        (301 * MIB, 900 * MIB, 0, False),
        (301 * MIB, "max", 90 * MIB, True),
    ],
)
def test_version_2_limits_as_its_files_give_them(trace, tmp_path, program, maximum, high, cache, taken):
    group = tmp_path / "group"
    group.mkdir()
    files = {"max": maximum, "high": high, "current": 300 * MIB, "stat": STAT.format(cache=cache)}
    for name, text in files.items():
        (group / f"memory.{name}").write_text(f"{text}\n")
    inside, mount = unshare("--mount"), f"mount --bind {group} /sys/fs/cgroup"
    if run([*inside, "sh", "-c", mount]).returncode:
        pytest.skip("nothing can be mounted here")
    script = f"{mount} && LD_PRELOAD={LIBRARY} {program('steady')} 0 1"
    checked(trace.record([*inside, "sh", "-c", script], env={"LD_PRELOAD": None}))
    (process,) = trace.report()["processes"]
    assert ("1" in [snapshot["label"] for snapshot in process["snapshots"]]) == taken
    assert ("memory" in str(process["warnings"])) != taken


@pytest.mark.parametrize("version", [1, 2])
def test_a_limit_that_only_the_own_groups_files_show_is_known(trace, tmp_path, version):
    """In version 1 it is an ancestor's, and in version 2 it is memory.high."""
    if version == 1:
        files = {"limit_in_bytes": 1 << 62, "usage_in_bytes": 100 * MIB}
        files["stat"] = f"cache 0\nhierarchical_memory_limit {500 * MIB}\ntotal_rss {100 * MIB}"
    else:
        files = {"max": "max", "high": 500 * MIB, "current": 100 * MIB, "stat": STAT.format(cache=0)}
    if (":memory:" if version == 1 else "0::") not in Path("/proc/self/cgroup").read_text():
        pytest.skip("this process is in no group of that version")
    group = tmp_path / "groups" / ("memory" if version == 1 else "")
    group.mkdir(parents=True)
    for name, text in files.items():
        (group / f"memory.{name}").write_text(f"{text}\n")
    inside, mount = unshare("--mount"), f"mount --bind {tmp_path / 'groups'} /sys/fs/cgroup"
    if run([*inside, "sh", "-c", mount]).returncode:
        pytest.skip("nothing can be mounted here")
    watch = [str(TOOL), "watch", str(trace.directory), "--seconds", "0"]
    job = f"import os, subprocess; os.environ.pop('LD_PRELOAD'); kept = b'x' * {20 * MIB}; subprocess.run({watch})"
    script = f'{mount} && LD_PRELOAD={LIBRARY} "$@"'
    done = checked(trace.record([*inside, "sh", "-c", script, "sh", PYTHON, "-c", job], env={"LD_PRELOAD": None}))
    assert "400 MiB left of 500 MiB" in done.stdout
    assert trace.report()["processes"][0]["resident"]["limit_bytes"] == 500 * MIB


def test_a_job_that_its_limit_kills_is_explained(trace, memory_group):
    memory_group.limit(200 * MIB)
    program = "import time\nkept = []\nwhile not time.sleep(0.02):\n    kept.append(b'x' * 2_000_000)"
    assert trace.record([PYTHON, "-c", program], preexec_fn=memory_group.join).returncode == -9
    report = trace.report()
    assert "kept" in [hop["name"] for hop in report["leaks"][0]["path"]]
    assert report["processes"][0]["resident"]["limit_bytes"] == 200 * MIB


def traced_with_little_to_spare(trace, group, kind, spare=0.1):
    command = [PYTHON, PROGRAMS / "tight.py", kind]
    checked(run(command))  # so that no file is read into the group's cache
    group.limit(2048 * MIB)
    checked(run(command, preexec_fn=group.join))
    group.limit(int(group.peak() * (1 + spare)))
    assert (checked(trace.record(command, preexec_fn=group.join)).stdout, group.kills()) == ("ok\n", 0)
    return trace.report()["processes"]


@pytest.mark.parametrize("kind", ["page_tables", "rewriting", "workers"])
def test_a_job_that_fits_with_a_tenth_to_spare_fits_beside_its_copies(trace, memory_group, kind):
    assert all(process["complete"] for process in traced_with_little_to_spare(trace, memory_group, kind))


@pytest.mark.parametrize("spare", [0.1, 0.06])
def test_training_fits_though_imports_take_the_last_of_its_memory(trace, memory_group, spare):
    assert traced_with_little_to_spare(trace, memory_group, "training", spare)[0]["ended"] == "exit"


@pytest.mark.parametrize("kind", ["small_objects", "shared_objects"])
def test_tracing_stops_where_the_side_table_would_not_fit(trace, memory_group, kind):
    process = traced_with_little_to_spare(trace, memory_group, kind)[0]
    assert (process["ended"], process["complete"]) == ("exit", False)
    assert "tracing stopped at the memory limit" in str(process["warnings"])
    assert trace.tool("gate").returncode
