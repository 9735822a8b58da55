import pytest

from tests.support import BUILD, ROOT


@pytest.fixture
def package(tmp_path):
    """The environment in which a child imports the checkout's package, and keeps its temporary files to itself."""
    (tmp_path / "tmp").mkdir()
    return {"PYTHONPATH": ROOT / "python", "LEAKTRACE_BUILD": BUILD, "TMPDIR": tmp_path / "tmp"}
