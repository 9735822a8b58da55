import time


def serve():
    job = Job()
    for _ in range(STEPS):
        job.step()
        time.sleep(min(0.002, 0.3 / STEPS))


serve()
