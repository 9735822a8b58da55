# steps: 200 1000
class Job:
    def __init__(self):
        self.window = []

    def step(self):
        self.window.append(bytearray(400_000))
        if len(self.window) > 60:
            self.window.pop(0)
