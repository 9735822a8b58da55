import threading

job, finished = Job(), threading.Event()


def poll(n):
    job.step()
    if n > 1:
        threading.Timer(0.0005, poll, (n - 1,)).start()
    else:
        finished.set()


poll(STEPS)
finished.wait()
