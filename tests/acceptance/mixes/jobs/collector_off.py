# held_by: any
import gc


class Request:
    def __init__(self):
        self.body, self.owner = bytearray(100_000), self


class Job:
    def __init__(self):
        gc.disable()  # fix: gc.enable()

    def step(self):
        Request()
