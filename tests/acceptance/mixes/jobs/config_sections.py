# holder: store | _sections
# held_by: python
import configparser
import itertools
import os


class Job:
    def __init__(self):
        self.store = configparser.RawConfigParser()
        self.ids = itertools.count()

    def step(self):
        name = f"upload-{next(self.ids)}"  # fix: name = "upload"
        self.store[name] = {"thumb": os.urandom(50_000).hex(), "state": "done"}  # culprit
