import json
import platform

import pytest

from tests.support import ROOT, compile_c, run, validate


@pytest.fixture(scope="session")
def canned_tool(tmp_path_factory):
    """The real command on a stand-in analysis, under the sanitizers."""
    layers = ("base", "privacy", "live", "cli", "diff", "gate", "report", "html")
    sources = [file for layer in layers for file in (ROOT / "analyzer" / layer).glob("*.c")]
    sources.append(ROOT / "arch" / platform.machine() / "injection.c")
    flags = ["-O0", "-D_GNU_SOURCE", '-DLEAKTRACE_VERSION="test"', f"-I{ROOT}", f"-Wa,-I{ROOT}"]
    flags += ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-ljansson", "-ldw", "-lelf", "-lm"]
    return compile_c(ROOT / "tests/cli/canned_analysis.c", tmp_path_factory.mktemp("canned"), *sources, *flags)


@pytest.fixture
def ask(canned_tool, tmp_path):
    """Runs `leaktrace VERB` in the test's directory on a trace whose analysis is `answer`."""

    def on_answer(verb, answer, *arguments, check=True, **options):
        (tmp_path / "answer").write_text(json.dumps(validate(answer) if check else answer))
        done = run([canned_tool, verb, "answer", *arguments], cwd=tmp_path, **options)
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        return done

    return on_answer


@pytest.fixture
def judge(ask):
    """The gate's JSON result, checked against its schema and its exit status."""

    def result_of(report, *arguments):
        done = ask("gate", report, "--format", "json", *arguments)
        assert done.stdout, done.stderr
        result = validate(json.loads(done.stdout), "gate")
        assert done.returncode == result["exit_code"] == ["pass", "fail", "cannot_tell"].index(result["result"])
        return result

    return result_of


@pytest.fixture(scope="session")
def looper(tmp_path_factory):
    """The program in looper.c."""
    return compile_c(ROOT / "tests/cli/looper.c", tmp_path_factory.mktemp("looper"))
