def process(job, lo, hi):
    if hi - lo == 1:
        job.step()
        return [lo]
    mid = (lo + hi) // 2
    return process(job, lo, mid) + process(job, mid, hi)


process(Job(), 0, STEPS)
