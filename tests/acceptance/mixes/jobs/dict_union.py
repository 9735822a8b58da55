# held_by: python
# holder: state
import os


def reduce(state, action):
    blobs = state["blobs"] | {action["id"]: action["data"]}  # fix: blobs = {action["id"]: action["data"]}
    return {**state, "blobs": blobs}


class Job:
    def __init__(self):
        self.state = {"blobs": {}, "user": "me"}

    def step(self):
        action = {"id": os.urandom(6).hex(), "data": os.urandom(100_000)}
        self.state = reduce(self.state, action)  # culprit
