# holder: submitted
# held_by: python
"""Finished futures stay in a list with their results."""

from concurrent.futures import ThreadPoolExecutor


def render(size):
    return bytearray(size)


class Job:
    def __init__(self):
        self.executor, self.submitted = ThreadPoolExecutor(1), []

    def step(self):
        future = self.executor.submit(render, 100_000)
        self.submitted.append(future)  # fix: self.submitted = [future]
        future.result()
