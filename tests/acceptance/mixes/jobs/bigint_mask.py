# holder: seen_mask
# held_by: python
class Job:
    def __init__(self):
        self.seen_mask = 1

    def step(self):
        self.seen_mask = (self.seen_mask << 300_000) | 1  # fix: self.seen_mask = (1 << 300_000) | 1
