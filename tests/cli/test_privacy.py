"""No output has a command line's values, or a name that came from data, unless it is asked for."""

import json
import sys

import pytest

from tests.cli.cases import healthy
from tests.support import Trace, checked, leaktrace, validate

# Its secrets come from the environment, so they are nowhere in the source.
PROGRAM = """
import ctypes, os, types
token, word, number = os.environ["VALUES"].split()
class Store:
    def __init__(self):
        self.__dict__[word] = []
sessions = {token: {"history": []}}
accounts = {int(number): []}
blobs = {token.encode(): []}
store, space = Store(), types.SimpleNamespace(**{token: []})
globals()[token + "_log"] = []
def serve():
    sessions[token]["history"].append(bytearray(900_000))
    accounts[int(number)].append(bytearray(200_000))
    blobs[token.encode()].append(bytearray(200_000))
    getattr(store, word).append(bytearray(200_000))
    getattr(space, token).append(bytearray(200_000))
    globals()[token + "_log"].append(bytearray(200_000))
for _ in range(40):
    serve()
ctypes.CDLL(None).leaktrace_snapshot(f"after {token}".encode())
"""
TOKEN, WORD, NUMBER, ARGUMENT = "hf_xK3vQ9zT", "swordfish", "73019246", "pa55-w0rd"
SECRETS = [TOKEN, WORD, NUMBER, ARGUMENT]
ENVIRONMENT = {"VALUES": f"{TOKEN} {WORD} {NUMBER}"}
OUTPUTS = [
    *(["report", "--all", "--format", form] for form in ("text", "json", "html")),
    *(["gate", "--max-peak", "1M", "--format", form] for form in ("text", "json", "junit", "markdown", "github")),
    *([verb, "--all", "--format", form] for verb in ("why", "peak") for form in ("text", "json")),
]


def exposed(done):
    assert done.stdout or done.stderr
    return [secret for secret in SECRETS if secret in done.stdout + done.stderr]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    trace = Trace(tmp_path_factory.mktemp("privacy") / "trace")
    (trace.directory.parent / "serve.py").write_text(PROGRAM)
    checked(trace.record([sys.executable, "serve.py", "--token", ARGUMENT], env=ENVIRONMENT))
    return trace


@pytest.mark.parametrize("arguments", OUTPUTS, ids=" ".join)
def test_no_output_has_a_secret(served, arguments):
    assert exposed(served.tool(*arguments)) == []
    assert exposed(served.tool(*arguments, "--show-values")) or arguments[0] == "peak"


def test_only_the_hidden_names_differ(served):
    hidden, shown = served.report(), served.report("--show-values")
    assert [secret for secret in SECRETS if secret not in json.dumps(shown)] == []
    assert [leak["id"] for leak in hidden["leaks"]] == [leak["id"] for leak in shown["leaks"]]
    assert [hop["name"] for hop in hidden["leaks"][0]["path"][1:4]] == ["sessions", "<hidden>", "history"]


@pytest.mark.parametrize(
    "pattern", [TOKEN, "sessions.hf_*", f"sessions['{TOKEN}']['history']", "sessions['<hidden>']['history']"]
)
def test_a_suppression_matches_a_hidden_key(served, tmp_path, pattern):
    (tmp_path / "accepted").write_text(f"version 1\npath {pattern}  # known\n")
    done = served.tool("gate", "--suppress", tmp_path / "accepted", "--format", "json")
    assert validate(json.loads(done.stdout), "gate")["findings"][0]["status"] == "suppressed"
    assert exposed(done) == []


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_a_saved_report_does_not_pass_on_its_secrets(served, tmp_path, form):
    old = served.report("--show-values")
    del old["values_hidden"]
    (tmp_path / "old").write_text(json.dumps(old))
    (tmp_path / "fixed").write_text(json.dumps(healthy()))
    arguments = ["diff", tmp_path / "old", tmp_path / "fixed", "--format", form]
    done = checked(leaktrace(*arguments))
    assert exposed(done) == [] and "sessions" in done.stdout
    assert exposed(leaktrace(*arguments, "--show-values")) or form == "markdown"
    assert exposed(checked(served.tool("gate", "--baseline", tmp_path / "old", "--format", form))) == []


def test_an_error_in_a_saved_report_does_not_quote_it(served, tmp_path):
    (tmp_path / "old").write_text(f'{{"command": ["python" "{TOKEN}"]}}')
    done = served.tool("gate", "--baseline", tmp_path / "old")
    assert "old:1: not valid JSON" in done.stderr and exposed(done) == []


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("-u -X a=b app.py --lr 3e-4 -j8 -v --n=-2", "-u -X <hidden 1> app.py --lr 3e-4 -j8 -v --n=-2"),
        ("-um app a --key=b -pc db.url=a", "-um app <hidden 1> --key=<hidden 2> <hidden 3> <hidden 4>"),
        ("app.py --password word=9x word=9", "app.py --password <hidden 1> <hidden 2>"),
        ("app.py x://u:p@h/?a=b KEY=v --aB3x abc==", "app.py <hidden 1> <hidden 2> <hidden 3> <hidden 4>"),
        ("app.py 4111111111111111 0xff", "app.py <hidden 1> <hidden 2>"),
        ("-c pass other.py", "-c <hidden 1> <hidden 2>"),
        ("-Icpass other.py", "<hidden 1> <hidden 2>"),
        ("- other.py", "- <hidden 1>"),
    ],
)
def test_what_is_left_of_a_command_line(trace, arguments, shown):
    (trace.directory.parent / "app.py").touch()
    checked(trace.record([sys.executable, *arguments.split()]))
    assert " ".join(trace.report()["processes"][0]["command"]) == f"{sys.executable} {shown}"


@pytest.mark.parametrize(
    ("word", "said"),
    [(f"KEY={TOKEN}", "KEY=<hidden>: variables go before"), (f"app --key={TOKEN}", "app <hidden>: command not found")],
)
def test_a_command_that_cannot_run_is_not_quoted(tmp_path, word, said):
    done = leaktrace("gate", "--", word, "true", cwd=tmp_path)
    assert exposed(done) == [] and said in done.stderr


def test_launchers_show_what_they_start_and_nothing_else(trace):
    (trace.directory.parent / "app.py").touch()
    inner = f"exec -a 'worker {TOKEN}' true"
    script = f'"$0" app.py {WORD}; bash -c "{inner}"'
    done = leaktrace(
        "run",
        "-o",
        trace.directory,
        "--",
        "env",
        f"KEY={ARGUMENT}",
        "sh",
        "-c",
        script,
        sys.executable,
        cwd=trace.directory.parent,
    )
    assert exposed(checked(done)) == exposed(trace.tool("report", "--format", "json")) == []
    commands = [each["command"] for each in trace.report()["processes"]]
    assert ["env", "<hidden 1>", "sh", "-c", "<hidden 2>", sys.executable] in commands


def test_modules_that_are_named_by_data(trace):
    program = """
import os, torch
token, word, _ = os.environ["VALUES"].split()
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = torch.nn.ModuleDict({key: torch.nn.Linear(512, 512) for key in (token, word)})
        for i in range(1):
            self.add_module(f"block{i}", torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.Linear(512, 512)))
        self.heads[word].seen = []
    def forward(self, x):
        self.heads[word].seen.append(x.clone())
        return self.get_submodule("block%d" % 0)(self.heads[word](self.heads[token](x)))
net = Net()
for _ in range(12):
    net(torch.ones(2048, 512)).sum().backward()
"""
    (trace.directory.parent / "train.py").write_text(program)
    checked(trace.record([sys.executable, "train.py"], env=ENVIRONMENT))
    assert exposed(trace.tool("report", "--format", "json")) == []
    names = {module["name"] for module in trace.report()["processes"][0]["peaks"][0]["modules"]}
    assert {"heads.<hidden 1>", "heads.<hidden 2>", "block0.0"} <= names


def test_source_that_was_read_for_a_second_holder_is_not_used_once_freed(trace):
    program = """
import argparse, ctypes, os
token = os.environ["VALUES"].split()[0]
argparse.ArgumentParser()
shared = [bytearray(20 << 20)]
second = {"nested": {token: shared[0]}}
smaller = {token: bytearray(5 << 20)}
ctypes.CDLL(None).leaktrace_snapshot(b"end")
"""
    (trace.directory.parent / "app.py").write_text(program)
    checked(trace.record([sys.executable, "app.py"], env=ENVIRONMENT))
    # Each large block is then unmapped when it is freed, so that reading it crashes.
    done = checked(trace.tool("why", env={"MALLOC_MMAP_THRESHOLD_": 4096}))
    assert exposed(done) == [] and "smaller" in done.stdout


@pytest.mark.parametrize("name", ["a/b", "a/b/"])
def test_git_ignores_a_directory_that_leaktrace_made(tmp_path, name):
    checked(Trace(tmp_path / "unused").record(["true"], env={"LEAKTRACE_OUTPUT": name}))
    assert [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob(".gitignore")] == ["a/b/.gitignore"]
    assert (tmp_path / "a/b/.gitignore").read_text() == "*\n"


def test_a_directory_that_was_there_is_not_ignored(trace):
    trace.directory.mkdir()
    checked(trace.record(["true"]))
    assert not (trace.directory / ".gitignore").exists()


@pytest.mark.parametrize("script", [f"app.py --token {TOKEN}", f"https://user:{TOKEN}@host/app.py"])
def test_what_stands_in_the_scripts_place_by_mistake_is_hidden(trace, script):
    assert trace.record([sys.executable, script]).returncode == 2
    assert trace.report()["processes"][0]["command"] == [sys.executable, "<hidden 1>"]
