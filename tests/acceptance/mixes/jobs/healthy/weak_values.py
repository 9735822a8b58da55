"""A registry of weak references forgets what its few users drop."""

import weakref


class Document:
    def __init__(self, size):
        self.body = bytearray(size)


class Job:
    def __init__(self):
        self.registry, self.tabs, self.number = weakref.WeakValueDictionary(), [], 0

    def step(self):
        self.number += 1
        document = self.registry[self.number] = Document(100_000)
        self.tabs = [document, *self.tabs[:2]]
