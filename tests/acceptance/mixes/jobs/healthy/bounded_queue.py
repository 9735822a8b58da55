import queue


class Job:
    def __init__(self):
        self.frames = queue.Queue(maxsize=64)

    def step(self):
        if self.frames.full():
            self.frames.get()
        self.frames.put(bytearray(100_000))
