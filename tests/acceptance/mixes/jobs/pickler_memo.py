# holder: pickler
# held_by: python | native
"""One Pickler for the whole stream remembers all that it wrote."""

import os
import pickle


class Job:
    def __init__(self):
        self.sink, self.size = open(os.devnull, "wb"), 100_000
        self.pickler = pickle.Pickler(self.sink)

    def step(self):
        frame = bytes(self.size)  # culprit
        self.pickler.dump(frame)  # fix: pickle.dump(frame, self.sink)
