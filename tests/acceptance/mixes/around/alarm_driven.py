import signal

job, ticks = Job(), 0


def on_alarm(signum, frame):
    global ticks
    job.step()
    ticks += 1


signal.signal(signal.SIGUSR1, on_alarm)
while ticks < STEPS:
    signal.raise_signal(signal.SIGUSR1)
