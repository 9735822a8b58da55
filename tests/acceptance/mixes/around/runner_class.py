import contextlib
import time


class Runner:
    def __init__(self):
        self.job, self.seconds = Job(), []

    @contextlib.contextmanager
    def timed(self):
        start = time.perf_counter()
        yield
        self.seconds.append(time.perf_counter() - start)

    def __call__(self):
        for _ in range(STEPS):
            with self.timed():
                self.job.step()


Runner()()
