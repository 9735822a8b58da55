# held_by: python
# holder: _items
from collections import OrderedDict

import numpy as np


class LRU:
    def __init__(self, limit):
        self._items, self.limit, self.size = OrderedDict(), limit, 0

    def put(self, key, value):
        self._items[key] = value  # culprit
        self.size = len(key)  # fix: self.size = len(self._items)
        if self.size > self.limit:
            self._items.popitem(last=False)


class Job:
    def __init__(self):
        self.tiles, self.x = LRU(3), 0

    def step(self):
        self.x += 1
        self.tiles.put((self.x, 7), np.full((160, 160), self.x, np.float32))
