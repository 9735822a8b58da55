# held_by: python
# holder: waiting
class Job:
    def __init__(self):
        self.waiting, self.seq = {}, 0
        self.expected = 0  # fix: self.expected = 1

    def step(self):
        self.seq += 1
        chunk = b"%d" % (self.seq % 10) * 100_000
        self.waiting.setdefault(self.seq, chunk)  # culprit
        while self.expected in self.waiting:
            self.out = len(self.waiting.pop(self.expected))
            self.expected += 1
