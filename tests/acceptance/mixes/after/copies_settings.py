"""Copies its settings and prints them."""

import copy
import pprint

final_settings = copy.deepcopy({f"layer{n}": {"width": [n, n * 2], "bias": True} for n in range(60)})
print(len(pprint.pformat(final_settings)))
