import json
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tests.support import ROOT, compile_c, validate


@pytest.fixture(scope="session")
def renderer(tmp_path_factory):
    sources = [*ROOT.glob("analyzer/html/*.c"), *ROOT.glob("analyzer/report/*.c"), *ROOT.glob("analyzer/base/*.c")]
    flags = [f"-I{ROOT}", f"-Wa,-I{ROOT}", "-D_GNU_SOURCE", "-O0", "-ljansson", "-lm"]
    flags += ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    return compile_c(ROOT / "tests/html/render.c", tmp_path_factory.mktemp("renderer"), *sources, *flags)


@pytest.fixture
def render(renderer, tmp_path):
    """Turns a report into a file."""

    def to_file(report, check=True):
        text = json.dumps(validate(report) if check else report)
        path = tmp_path / "report.html"
        path.write_bytes(subprocess.run([renderer], input=text.encode(), stdout=subprocess.PIPE, check=True).stdout)
        return path

    return to_file


# Not for the session: Playwright leaves an event loop running in this thread, which other tests would trip over.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "these tests need the chromium package"
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens a file with the network off. The test fails if the page logs an error or asks for anything else."""
    context = browser.new_context(offline=True, viewport={"width": 1200, "height": 800})
    problems = []

    def load(path):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri())
        return page

    yield load
    context.close()
    assert problems == []


@pytest.fixture
def show(render, open_page):
    return lambda report: open_page(render(report))
