# steps: 40 200 1000
"""A conversation is cut to its last 500,000 characters."""


class Job:
    def __init__(self):
        self.context, self.words = "", 20_000

    def step(self):
        self.context += "word " * self.words
        self.context = self.context[-500_000:]
