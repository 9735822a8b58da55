# holder: responses
# held_by: python
# steps: 16 40 200
"""Keeps every parsed reply."""

import json

REPLY = json.dumps([{"id": n, "text": "lorem ipsum " * 70} for n in range(100)])


class Job:
    def __init__(self):
        self.responses = []

    def step(self):
        reply = json.loads(REPLY)
        self.responses.append(reply)  # fix: self.last_id = reply[-1]["id"]
