# steps: 40 200 1000
"""CSV rows go to a StringIO that is replaced when it is full."""

import csv
import io


class Job:
    def __init__(self):
        self.out = io.StringIO()

    def step(self):
        csv.writer(self.out).writerows([n, "x" * 2000] for n in range(20))
        if self.out.tell() > 250_000:
            self.out = io.StringIO()
