import logging


class Trigger(logging.Handler):
    job = Job()

    def emit(self, record):
        self.format(record)
        self.job.step()


events = logging.getLogger("events")
events.propagate = False
events.addHandler(Trigger())
for n in range(STEPS):
    events.error("event %d", n)
