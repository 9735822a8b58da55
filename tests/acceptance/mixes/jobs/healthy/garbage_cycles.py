class Request:
    def __init__(self):
        self.body, self.on_done = bytearray(100_000), self.finish

    def finish(self):
        return len(self.body)


class Job:
    def step(self):
        Request().on_done()
