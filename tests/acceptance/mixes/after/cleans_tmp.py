import pathlib
import shutil
import tempfile

_d = pathlib.Path(tempfile.mkdtemp())
(_d / "done").write_text("ok")
shutil.copytree(pathlib.Path(shutil.__file__).parent / "json", _d / "src")
shutil.rmtree(_d)
