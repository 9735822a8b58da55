# steps: 40 200 1000
"""Messages that fail are tried again, three times at most."""


class Job:
    def __init__(self):
        self.unsent, self.number, self.size = [], 0, 100_000

    def step(self):
        self.number += 1
        self.unsent.append((self.number, 0, bytes(self.size)))
        self.unsent = [(n, tries + 1, body) for n, tries, body in self.unsent if n % 3 and tries < 3]
