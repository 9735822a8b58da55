import sched

scheduler = sched.scheduler()


def tick(job, remaining):
    job.step()
    if remaining > 1:
        scheduler.enter(0, 0, tick, (job, remaining - 1))


scheduler.enter(0, 0, tick, (Job(), STEPS))
scheduler.run()
