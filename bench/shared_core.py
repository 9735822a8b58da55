"""Settles close ratios on a noisy machine: both runs of a pair take turns on one core, and so meet the same noise."""

import os
import subprocess
from functools import partial

from bench.runner import TIMEOUT_SECONDS, WAIT_ALL, Command, Failure, Run, environment_of
from bench.setting import PROGRAMS, STEPS, Setting, progress
from bench.table import Table, spread
from bench.tools import COMPARED, TOOLS

LONG_STEPS = {"mlp_small": 150_000, "transformer": 600, "convnet": 2000}  # about a minute each


def _start(setting: Setting, command: Command, meeting: str) -> subprocess.Popen[str]:
    core = str(max(os.sched_getaffinity(0)))
    # With the time limit, a run whose partner has died does not wait for ever.
    wrappers = ["timeout", "--foreground", str(TIMEOUT_SECONDS), "taskset", "-c", core, "env"]
    words = [*wrappers, *(f"{name}={value}" for name, value in command.env.items()), *command.words]
    env = environment_of(Command(words, {"BENCH_MEETING": meeting}))
    return subprocess.Popen(words, cwd=setting.scratch, env=env, stdout=subprocess.PIPE, text=True)


def _finish(process: subprocess.Popen[str]) -> Run:
    assert process.stdout
    with process.stdout:
        output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, WAIT_ALL)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise Failure(f"exit status {process.returncode}")
    return Run(output, 0.0, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def _pair(setting: Setting, command: Command, tool: str) -> tuple[float, float]:
    with setting.directory() as directory:
        pipe, trace = directory / "meeting", directory / "trace"
        os.mkfifo(pipe)
        trace.mkdir()
        processes = [
            _start(setting, command, f"r:{pipe}"),
            _start(setting, TOOLS[tool].wrap(setting, command, trace), f"w:{pipe}"),
        ]
        try:
            plain, traced = map(_finish, processes)
        finally:
            for process in processes:
                process.terminate()
                process.wait()
        if tool == "leaktrace":
            setting.report(trace)
    loop = traced.printed("loop_cpu_seconds")[0] / plain.printed("loop_cpu_seconds")[0]
    return loop, traced.cpu_seconds / plain.cpu_seconds


def _ratios(setting: Setting, name: str, tool: str, steps: int, pairs: int) -> list[str]:
    progress(f"{name} under {tool} on a shared core")
    command = setting.program(name, steps)
    loop, whole = zip(*(_pair(setting, command, tool) for _ in range(pairs)), strict=True)
    return [f"{steps:,}", spread(loop, "x"), spread(whole, "x")]


def _measure(setting: Setting, title: str, steps: dict[str, int], pairs: int) -> None:
    note = "Traced over untraced. Both runs of a pair share one core, and start their loops together."
    table = Table(title, note, "Workload", "Tool", "Steps", "Loop", "Whole run")
    for name in (name for name in setting.workloads if name in steps and (PROGRAMS / f"{name}.py").exists()):
        for tool in (tool for tool in setting.tools if tool in COMPARED):
            table.measure(
                [f"`{name}`", tool], partial(_ratios, setting, name, tool, setting.scaled(steps[name]), pairs)
            )


def shared_core(setting: Setting) -> None:
    _measure(setting, "CPU time on a shared core", STEPS, setting.pairs)


def long_loops(setting: Setting) -> None:
    _measure(setting, "Long loops on a shared core", LONG_STEPS, 1)
