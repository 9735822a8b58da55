# holder: samples
# held_by: python
# steps: 40 200 1000
# repeats: steps, steps * 2
def render(size):
    return bytearray(size)


class Job:
    def __init__(self):
        self.batch, self.samples = [], []

    def step(self):
        self.batch.append(render(500_000))
        self.samples.append(render(50_000))  # fix: self.samples[:] = [render(50_000)]
        if len(self.batch) == 7:
            self.batch.clear()
