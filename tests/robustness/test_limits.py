"""When the trace cannot be written: one warning, an unharmed program, and no passing gate."""

import shutil
import stat

import pytest

from tests.robustness.helpers import PYTHON, disk_usage, quick_report, unshare
from tests.support import LIBRARY, Trace, checked, run


def script(*commands):
    return ["sh", "-c", "; ".join([*commands, "exit 0"])]


def assert_one_warning(done, cause):
    assert checked(done).stderr.count("\n") == 1, done.stderr
    assert cause in done.stderr


def assert_incomplete(trace, why):
    processes = [process for process in trace.report()["processes"] if not process["complete"]]
    assert why in str([process["warnings"] for process in processes])
    assert trace.tool("gate").returncode == 2


def test_the_program_of_these_tests_passes_when_nothing_is_in_the_way(trace, program):
    done = checked(trace.record(script(f"{program('steady')} 20 3")))
    assert (done.stdout, done.stderr) == ("ok\n", "")
    checked(trace.tool("gate"))


@pytest.mark.parametrize(
    ("options", "load"),
    [
        ("size=4k", "0"),
        ("size=100k", "0"),
        ("size=200k", "0"),
        ("size=700k", "40 3"),
        ("size=400k", "0 20"),  # only snapshots do not fit
        ("nr_inodes=6", "0"),
    ],
)
def test_a_full_disk(trace, tmp_path, program, options, load):
    (tmp_path / "small").mkdir()
    inside = unshare("--mount")
    if run([*inside, "mount", "-t", "tmpfs", "none", tmp_path / "small"]).returncode:
        pytest.skip("tmpfs cannot be mounted here")
    steady = program("steady")
    commands = script(
        f"mount -t tmpfs -o {options} none small",
        f"LD_PRELOAD={LIBRARY} sh -c '{steady}; {steady} {load}; {steady}; exit 0' || exit 1",
        "cp -r small/trace trace",
    )
    done = run([*inside, *commands], cwd=tmp_path, env={"LEAKTRACE_OUTPUT": "small/trace", "LEAKTRACE_QUIET": 1})
    assert done.stdout == "ok\n" * 3
    assert_one_warning(done, "the disk is full")
    assert_incomplete(trace, "full")


@pytest.mark.parametrize(("refused", "cause"), [("mappings", "no shared mappings"), ("space", "full")])
def test_a_file_system_that_refuses(trace, program, refused, cause):
    command = script(*[f"{program('steady')} 3"] * 3)
    done = trace.record([program("refusing"), refused, LIBRARY, *command], env={"LD_PRELOAD": None})
    if done.returncode == 77:
        pytest.skip("seccomp filters are not available")
    assert done.stdout == "ok\n" * 3
    assert_one_warning(done, cause)
    assert_incomplete(trace, cause)
    assert {process["ended"] for process in trace.report()["processes"]} <= {"exit", "exec"}


def test_a_directory_that_cannot_be_made(tmp_path, program):
    (tmp_path / "file").touch()
    trace = Trace(tmp_path / "file" / "trace")
    done = trace.record(script(*[str(program("steady"))] * 3), cwd=tmp_path, env={"LEAKTRACE_QUIET": None})
    assert done.stdout == "ok\n" * 3
    assert_one_warning(done, "not a directory")
    assert trace.tool("gate", cwd=tmp_path).returncode == 2


def test_a_directory_that_cannot_be_written(trace, program):
    trace.directory.mkdir(mode=0o500)
    # In a user namespace without a mapping, not even root may write there.
    command = [*unshare()[:2], "env", f"LD_PRELOAD={LIBRARY}", *script(*[str(program("steady"))] * 3)]
    done = trace.record(command, env={"LD_PRELOAD": None})
    assert done.stdout == "ok\n" * 3
    assert_one_warning(done, "not writable")
    assert trace.tool("gate").returncode == 2


def test_a_warning_never_lands_in_a_file_of_the_programs(trace, tmp_path):
    code = """if True:
        import os, threading
        os.close(2)
        assert os.open("data", os.O_WRONLY | os.O_CREAT) == 2
        barrier = threading.Barrier(40)
        for _ in range(40):
            threading.Thread(target=barrier.wait).start()
    """
    checked(trace.record([PYTHON, "-c", code], env={"LEAKTRACE_MAX_SIZE": "600k"}))
    assert_incomplete(trace, "LEAKTRACE_MAX_SIZE")
    assert (tmp_path / "data").read_bytes() == b""


def labels(trace):
    return [int(snapshot["label"]) for snapshot in trace.report()["processes"][0]["snapshots"]]


def test_the_cap_thins_old_snapshots_and_loses_no_event(trace, program):
    done = checked(trace.record([program("steady"), 0, 40], env={"LEAKTRACE_MAX_SIZE": "512KiB"}))
    assert done.stderr == ""
    assert disk_usage(trace) <= 512 * 1024
    assert 40 in labels(trace)
    assert 1 not in labels(trace)
    checked(trace.tool("gate"))


def test_one_process_gives_up_its_snapshots_for_the_events_of_another(trace, program):
    steady = program("steady")
    done = trace.record(script(f"{steady} 0 40", f"{steady} 18"), env={"LEAKTRACE_MAX_SIZE": "1MiB"})
    assert checked(done).stderr == ""
    checked(trace.tool("gate"))


def test_events_stop_at_the_cap(trace, program):
    done = trace.record([program("steady"), 100], env={"LEAKTRACE_MAX_SIZE": "1MB"})
    assert_one_warning(done, "LEAKTRACE_MAX_SIZE")
    assert_incomplete(trace, "LEAKTRACE_MAX_SIZE")


def test_short_processes_keep_to_the_cap_too(trace):
    done = trace.record(script("for i in $(seq 900); do /bin/true; done"), env={"LEAKTRACE_MAX_SIZE": "2MiB"})
    assert_one_warning(done, "LEAKTRACE_MAX_SIZE")
    assert disk_usage(trace) < 3.2 * 2**20
    assert not all(process["complete"] for process in quick_report(trace)["processes"])


def test_a_cap_that_is_no_size_is_pointed_out(trace, program):
    assert_one_warning(trace.record([program("steady")], env={"LEAKTRACE_MAX_SIZE": "plenty"}), "not a size")
    checked(trace.tool("gate"))


def test_files_of_others_are_left_alone(trace, tmp_path, program):
    trace.directory.mkdir()
    files = {name: trace.directory / name for name in ("notes.txt", "mine.1.ltsnap", "mine.2.ltsnap", "mine.ltpart")}
    for name, path in files.items():
        path.write_text(name)
    for _ in range(2):
        checked(trace.record([program("steady"), 10, 20], env={"LEAKTRACE_MAX_SIZE": "300k"}))
    assert {name: path.read_text() for name, path in files.items()} == {name: name for name in files}


PRIVATE = """
import ctypes, os, torch
texts = [os.environ["API_TOKEN"]]
tensors = [torch.tensor([0x53, 0x45, 0x43, 0x52, 0x45, 0x54] * count, dtype=torch.uint8) for count in (2, 100_000)]
ctypes.CDLL(None).leaktrace_snapshot(b"")
os.kill(os.getpid(), 9)
"""


def test_a_trace_is_private_and_holds_no_values(trace, tmp_path):
    (tmp_path / "private.py").write_text(PRIVATE)
    secrets = {"API_TOKEN": "hunter2-hunter2", "LEAKTRACE_RUN": "project-nightingale"}
    trace.record([PYTHON, "private.py"], env=secrets, umask=0)
    assert trace.report()["processes"][0]["snapshots"]
    files = list(trace.directory.iterdir())
    assert {path.suffix or path.name for path in files} == {
        ".gitignore",
        ".ltlog",
        ".ltring",
        ".ltsnap",
        ".ltsrc",
        ".ltturn",
    }
    assert stat.S_IMODE(trace.directory.stat().st_mode) == 0o700
    for path in files:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert not [secret for secret in ("SECRETSECRET", *secrets.values()) if secret.encode() in path.read_bytes()]


def test_hostile_names_give_valid_json_and_a_safe_terminal(tmp_path, program):
    name = "a b\n\x1b[31m\udcff\x9b"
    (tmp_path / name).mkdir()
    copy = shutil.copy(program("ending"), tmp_path / name / name)
    trace = Trace(tmp_path / name / f"trace {name}")
    announced = trace.record([copy, name], env={"LEAKTRACE_QUIET": None}).stderr
    report = trace.report("--show-values")
    assert report["processes"][0]["command"][1] == "a b\n\x1b[31m\ufffd\x9b"
    assert report["leaks"]
    assert announced.count("\n") == 1
    for done in trace.tool("report", "--show-values"), trace.tool("gate", "--show-values"):
        announced += done.stdout + done.stderr
    assert not set(announced) & {"\x1b", "\x9b"}
