import queue
import threading

inbox = queue.Queue(2)


def consume():
    job = Job()
    while True:
        try:
            inbox.get()
            job.step()
        finally:
            inbox.task_done()


threading.Thread(target=consume, daemon=True).start()
for n in range(STEPS):
    inbox.put({"n": n, "pad": "x" * (2000 + n)})
inbox.join()
