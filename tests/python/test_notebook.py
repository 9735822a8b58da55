"""The traced kernel and %leaktrace, in a real kernel that talks over Unix sockets."""

import html
import os
import re
import sys
import tempfile

import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from tests.support import checked, leaktrace, run
from tests.support.commands import DEFAULTS, TIMEOUT
from tests.support.waiting import eventually

SET_UP = """
import torch

model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU())
"""

LOOP = """
losses = []
for _ in range(40):
    loss = model(torch.randn(64, 256)).sum()
    losses.append({})
"""


class Notebook:
    def __init__(self, manager):
        self.manager = manager
        self.client = manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(TIMEOUT)

    def run(self, cell):
        """What the cell showed, by media type, and what it wrote, by stream."""
        shown = {}

        def note(message):
            content = message["content"]
            if message["msg_type"] == "stream":
                shown[content["name"]] = shown.get(content["name"], "") + content["text"]
            shown.update(content.get("data", {}))

        reply = self.client.execute_interactive(cell, output_hook=note, timeout=TIMEOUT)["content"]
        assert reply["status"] == "ok" or reply["ename"] == "UsageError", reply
        return shown

    def close(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel()


@pytest.fixture
def notebook(package, tmp_path):
    checked(leaktrace("kernel", "--python", sys.executable, "--prefix", tmp_path, env=package))
    kernels = KernelSpecManager(kernel_dirs=[str(tmp_path / "share/jupyter/kernels")])
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as sockets:
        manager = KernelManager(kernel_name="leaktrace", kernel_spec_manager=kernels, transport="ipc")
        manager.ip = f"{sockets}/kernel"
        manager.shutdown_wait_time = TIMEOUT
        variables = {**os.environ, **DEFAULTS, **package, "IPYTHONDIR": tmp_path / "ipython"}
        manager.start_kernel(env={name: str(value) for name, value in variables.items()}, cwd=tmp_path)
        try:
            opened = Notebook(manager)
            yield opened
            opened.client.stop_channels()
        finally:
            if manager.has_kernel:
                manager.shutdown_kernel(now=True)


def test_a_leak_is_found_and_then_seen_to_be_fixed(notebook, tmp_path):
    assert "no recent cell has a loop" in notebook.run("%leaktrace")["stderr"]
    notebook.run(SET_UP)
    notebook.run(LOOP.format("loss"))
    notebook.run("len(losses)")

    shown = notebook.run("%leaktrace")
    assert shown["text/plain"].startswith("The loop in In[3]")
    assert re.search(r"In\[3\]:\d.*losses\.append\(loss\)", shown["text/plain"])
    page = html.unescape(re.search(r'srcdoc="([^"]*)"', shown["text/html"])[1])
    assert page.startswith("<!doctype html>")
    assert '"source":"losses.append(loss)"' in page

    notebook.run(LOOP.format("loss.item()"))
    shown = notebook.run("%leaktrace --text --show-values")
    assert shown.keys() == {"text/plain"}
    assert shown["text/plain"].startswith("The loop in In[6]")
    assert "losses.append" not in shown["text/plain"]

    notebook.run("%%time" + LOOP.format("loss"))
    text = notebook.run("%leaktrace --text")["text/plain"]
    assert text.startswith("The loop in In[8]")
    assert "global `losses`" in text

    assert notebook.run("%leaktrace --all")["text/plain"].startswith("The kernel's whole run")

    notebook.run("layer = model[0]\nkept = [model]\ndel model")
    assert re.search(r"losses in .*: list, 40 items", notebook.run("%leaktrace why")["text/plain"])
    assert re.search(
        r"global `kept`.*Sequential +In\[2\]:\d", notebook.run("%leaktrace why Sequential")["text/plain"], re.DOTALL
    )
    assert "allocated at  In[2]:3   model =" in notebook.run("%leaktrace why --site In[2]:3")["text/plain"]
    assert "is not a shape" in notebook.run("%leaktrace why --shape big")["stderr"]
    assert "takes --all, --text" in notebook.run("%leaktrace --nonsense")["stderr"]

    notebook.close()
    eventually(lambda: not list((tmp_path / "tmp").glob("leaktrace-*")))
    assert not list((tmp_path / "tmp").glob("ipykernel_*"))


def test_an_untraced_shell_says_how_to_get_a_traced_one(package, tmp_path):
    command = [sys.executable, "-m", "IPython", "--ext", "leaktrace", "-c", "%leaktrace"]
    done = run(command, env={**package, "IPYTHONDIR": tmp_path / "ipython"})

    assert "this kernel is not traced. Run `leaktrace kernel`" in done.stderr
