"""A periodic task that schedules itself again."""

import sched

job, timetable = Job(), sched.scheduler()


def tick(left):
    job.step()
    if left > 1:
        timetable.enter(0, 1, tick, (left - 1,))


timetable.enter(0, 1, tick, (STEPS,))
timetable.run()
