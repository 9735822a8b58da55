# holder: routes
# held_by: python
import os
import uuid


class Job:
    def __init__(self):
        self.routes = {}

    def step(self):
        node = self.routes
        key = uuid.uuid4().hex
        for part in ("api", key[0], key[1], key):
            node = node.setdefault(part, {})  # fix: node = node.setdefault("api", {})
        node["body"] = os.urandom(100_000)  # culprit
