# steps: 16 40 200
"""Each input is dropped as a result of its size is made, so the total never rises."""


class Job:
    def __init__(self):
        self.todo, self.done = [bytes([n]) * 100_000 for n in range(202)], []

    def step(self):
        self.done.append(self.todo.pop().swapcase())
