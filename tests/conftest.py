import signal

import pytest

pytest.register_assert_rewrite("tests.support", "tests.evidence.checks")

from tests.support import Trace  # noqa: E402

# A shell makes its background jobs ignore these, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture
def trace(tmp_path):
    """A trace directory that does not exist yet."""
    return Trace(tmp_path / "trace")
