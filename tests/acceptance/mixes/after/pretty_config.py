import pprint

pprint.pformat({key: {"lr": 0.1, "tags": ["a", "b"] * 20} for key in map(str, range(400))})
