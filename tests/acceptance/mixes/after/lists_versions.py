import importlib.metadata

for _pkg in ("numpy", "torch", "pip"):
    try:
        print(_pkg, importlib.metadata.version(_pkg))
    except Exception:
        print(_pkg, "missing")
