def progress(job):
    for number in range(STEPS):
        job.step()
        yield number


def relay(job):
    yield from progress(job)


last_step = max(relay(Job()))
