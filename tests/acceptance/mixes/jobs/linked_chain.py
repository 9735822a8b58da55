# holder: latest | previous
# held_by: python
class State:
    def __init__(self, previous):
        self.board = bytearray(90_000)
        self.previous = previous  # fix: self.previous = None


class Job:
    def __init__(self):
        self.latest = None

    def step(self):
        self.latest = State(self.latest)  # culprit
