"""Ends with the buffer part full."""

# steps: 200 1000


class Job:
    def __init__(self):
        self.rows = []

    def step(self):
        self.rows.append(bytes(400_000))
        if len(self.rows) == 55:
            self.rows.clear()
