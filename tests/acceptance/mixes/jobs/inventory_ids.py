# holder: seen
# held_by: python
class Job:
    def __init__(self):
        self.seen = set()
        self.offset = 10**6

    def step(self):
        ids = range(self.offset, self.offset + 1200)
        self.offset += 1200
        self.seen |= set(ids)  # fix: self.seen = set(ids)
