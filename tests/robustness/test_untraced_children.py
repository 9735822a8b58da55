"""A launcher's own steady loop does not vouch for a Python job that ran without the tracer."""

import sys

import pytest

from tests.support import TOOL, checked

LAUNCHER = """
import ctypes, os, shlex, subprocess, sys, time
for _ in range(30):
    bytearray(1000)
    ctypes.CDLL(None).leaktrace_step()
job = [sys.executable, "-S", "-c", "import time; time.sleep(0.6)"]
"""
HIDES_THE_JOB = {
    "subprocess": "subprocess.run(job, env={}, capture_output=True)",
    "shell": "subprocess.run(shlex.join(job) + '; true', shell=True, env={})",
    "script": "open('job.sh', 'w').write(shlex.join(job) + '\\n'); subprocess.run(['/bin/sh', 'job.sh'], env={})",
    "variable": "subprocess.run('eval $JOB; true', shell=True, env={'JOB': shlex.join(job)}, capture_output=True)",
    "replaced": "subprocess.run('eval exec $JOB', shell=True, env={'JOB': shlex.join(job)})",
    "make": "open('Makefile', 'w').write('all:;' + shlex.join(job)); subprocess.run('make', env={'PATH': os.defpath})",
    "system and env": "os.system('env -i ' + shlex.join(job))",
    "fork": "subprocess.run(job, env={}, preexec_fn=int)",
    "env": "subprocess.run(['env', '-i', *job])",
    "posix_spawn": "os.waitpid(os.posix_spawn(job[0], job, {}), 0)",
    "system": "del os.environ['LD_PRELOAD']; os.system(shlex.join(job))",
    "left running": "subprocess.Popen(job, env={}); os._exit(0)",
    "another trace": "subprocess.run(job, env={**os.environ, 'LEAKTRACE_OUTPUT': 'elsewhere'})",
}
HIDES_NOTHING = {
    "inherited": "subprocess.run(job, env={**os.environ, 'OMP_NUM_THREADS': '1'})",
    "brief": "subprocess.run([sys.executable, '-V'], env={}); time.sleep(0.6)",
    "brief after fork": "subprocess.run(['/bin/true'], env={}, preexec_fn=os.setsid); time.sleep(0.6)",
    "brief Python after fork": "subprocess.run([sys.executable, '-V'], env={}, preexec_fn=os.setsid)",
    "brief under system": "os.system(f'env -i {sys.executable} -V'); time.sleep(0.6)",
    "brief under a shell": "os.system(f'env -i {sys.executable} -V; sleep 0.6')",
}


def gate_after(trace, statement, *options):
    checked(trace.record([sys.executable, "-c", LAUNCHER + statement]))
    return trace.tool("gate", *options)


@pytest.mark.parametrize("way", HIDES_THE_JOB)
def test_an_untraced_python_job_prevents_a_pass(trace, way):
    gate = gate_after(trace, HIDES_THE_JOB[way])
    assert gate.returncode == 2
    assert "Pass LD_PRELOAD" in " ".join(gate.stdout.split())


@pytest.mark.parametrize("way", HIDES_NOTHING)
def test_other_children_do_not(trace, way):
    checked(gate_after(trace, HIDES_NOTHING[way]))


@pytest.mark.parametrize("wait", ["wait()", "wait(60)"])
def test_another_binary_is_not_taken_for_python(trace, wait):
    gate = gate_after(trace, f"assert subprocess.Popen(['/bin/sleep', '0.6'], env={{}}).{wait} == 0")
    assert gate.returncode == 2  # as no process made tensors
    assert "may have done the work" in " ".join(gate.stdout.split())


def test_the_tool_itself_is_no_job(trace):
    """The pytest plugin runs it untraced, and on a busy machine it takes a while."""
    slow = f"""
reader, writer = os.pipe()
tool = subprocess.Popen(["{TOOL}", "gate", "--baseline", "/dev/stdin", "."], stdin=reader, env={{}})
for _ in range(100):
    time.sleep(0.01)
    bytearray(1000)
assert tool.poll() is None
os.close(writer)
tool.wait()
"""
    checked(gate_after(trace, slow))


def test_a_signal_still_interrupts_the_wait_for_such_a_child(trace):
    program = """
import signal, subprocess
child = subprocess.Popen(["/bin/sleep", "60"], env={})
signal.signal(signal.SIGALRM, lambda *_: child.kill())
signal.setitimer(signal.ITIMER_REAL, 0.1)
assert child.wait() == -signal.SIGKILL
"""
    checked(trace.record([sys.executable, "-c", program]))


def test_a_job_counts_only_in_the_window_in_which_it_ran(trace):
    program = f"{LAUNCHER}{HIDES_THE_JOB['subprocess']}; time.sleep(0.1); print(time.time()){LAUNCHER}"
    since = checked(trace.record([sys.executable, "-c", program])).stdout.strip()
    assert trace.tool("gate").returncode == 2
    checked(trace.tool("gate", "--since", since))
