"""Grows, but is never large."""


class Job:
    def __init__(self):
        self.log = []

    def step(self):
        body = bytes(200_000)
        self.log.append(f"sent {len(body)} bytes")
