import graphlib

_deps = {f"plugin{i}": {f"plugin{j}" for j in range(max(0, i - 3), i)} for i in range(400)}
_sorter = graphlib.TopologicalSorter(_deps)
_sorter.prepare()
load_order = []
while _sorter.is_active():
    for _name in _sorter.get_ready():
        load_order.append((_name, _name.upper() * 20))
        _sorter.done(_name)
