# held_by: python
# holder: scope | maps
from collections import ChainMap


class Job:
    def __init__(self):
        self.scope = ChainMap({"site": "x"})

    def step(self):
        page = {"body": "lorem ipsum " * (8500 + len(self.scope["site"]))}
        self.scope = self.scope.new_child(page)  # culprit
        self.size = len(self.scope["body"].encode())
        self.done = True  # fix: self.scope = self.scope.parents
