import queue
import threading


def take_orders(job, orders, lock):
    while orders.get():
        with lock:
            job.step()


def dispatch():
    job, orders, lock = Job(), queue.Queue(2), threading.Lock()
    workers = [threading.Thread(target=take_orders, args=(job, orders, lock)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for order in [True] * STEPS + [False] * 2:
        orders.put(order)
    for worker in workers:
        worker.join()


dispatch()
