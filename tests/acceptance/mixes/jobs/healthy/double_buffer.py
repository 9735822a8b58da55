class Job:
    def __init__(self):
        self.front = self.back = bytes(300_000)

    def step(self):
        self.front, self.back = self.back[::-1], self.front
