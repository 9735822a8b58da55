# steps: 40 200 1000
"""At most six futures wait to be collected."""

from concurrent.futures import ThreadPoolExecutor


def encode(size):
    return bytearray(size)


class Job:
    def __init__(self):
        self.executor, self.waiting = ThreadPoolExecutor(2), []

    def step(self):
        self.waiting.append(self.executor.submit(encode, 100_000))
        if len(self.waiting) > 6:
            self.waiting.pop(0).result()
