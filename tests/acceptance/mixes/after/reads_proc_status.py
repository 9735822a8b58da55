usage = {}
with open("/proc/self/status") as _f:
    for _line in _f:
        _key, _, _value = _line.partition(":")
        usage[_key] = _value.strip()
print(usage["VmRSS"])
