import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import Trace  # noqa: E402


@pytest.fixture
def trace(tmp_path):
    """A trace directory that does not exist yet."""
    return Trace(tmp_path / "trace")
