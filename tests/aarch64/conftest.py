"""`make test-aarch64` runs these on x86-64, with LEAKTRACE_BUILD built for aarch64."""

import pytest

from tests.aarch64.emulation import CACHE, emulated_build


def pytest_ignore_collect():
    return None if CACHE else True


@pytest.fixture(scope="session")
def emulated(tmp_path_factory):
    return emulated_build(tmp_path_factory.mktemp("emulated"))
