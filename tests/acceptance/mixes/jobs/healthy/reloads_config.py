"""Parses a large document anew in each step, and keeps the latest two."""

import json

DOCUMENT = json.dumps({f"rule{n}": ["allow " * 100, n] for n in range(120)})


class Job:
    current = previous = None

    def step(self):
        self.previous, self.current = self.current, json.loads(DOCUMENT)
