"""Two steps of warm-up, then the rest under timeit, with the collector on."""

import timeit


def benchmark():
    job = Job()
    job.step()
    job.step()
    return timeit.timeit(job.step, setup="import gc; gc.enable()", number=STEPS - 2)


seconds_taken = benchmark()
