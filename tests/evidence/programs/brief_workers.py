"""Each worker leaks at the same line."""

import multiprocessing

seen = []


def work():
    for _ in range(40):
        seen.append(bytearray(200_000))


for _ in range(3):
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join()
