import threading

job = Job()
for _ in range(STEPS):
    stepper = threading.Thread(target=job.step)
    stepper.start()
    stepper.join()
