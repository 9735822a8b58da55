import importlib.metadata
import platform
import sysconfig

build_info = {"py": platform.python_version(), "cfg": dict(sysconfig.get_config_vars())}
for _pkg in ("numpy", "pip", "packaging"):
    build_info[_pkg] = importlib.metadata.metadata(_pkg)
