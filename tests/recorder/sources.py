"""For programs that are written out by their tests."""


def line_of(source, marker):
    """The number of the only line that contains `marker`."""
    (number,) = [number for number, line in enumerate(source.splitlines(), 1) if marker in line]
    return number


def held_at_end(process, function):
    """The blocks and bytes that a function had allocated and that were still live at the end."""
    entries = [entry for entry in process["live_at_end"] if (entry["function"] or "").split("(")[0] == function]
    return sum(entry["blocks"] for entry in entries), sum(entry["bytes"] for entry in entries)


def names_on(finding):
    return [hop["name"] for hop in finding["path"]]
