# holder: backlog
# held_by: python
import itertools


class Job:
    def __init__(self):
        self.backlog = iter(())

    def step(self):
        chunks = [bytearray(25_000) for _ in range(4)]
        self.backlog = itertools.chain(chunks, self.backlog)  # fix: self.backlog = iter(chunks)
        return len(next(self.backlog))
