for _name, _value in {"steps": STEPS, "ok": 1, "failed": 0, "skipped": 0, "retried": 2, "warnings": 3}.items():
    print(f"{_name:<12}{_value:>8}")
