"""A forked server without tensors keeps a little of each request, and is terminated at the end."""

import multiprocessing
import sys
import time


def serve(connection):
    latencies, ids = [], []
    for request in iter(connection.recv, None):
        if sys.argv[1] == "floats":
            latencies.append((time.time(), time.time()))
        else:
            ids.extend([None] * 300)
        connection.send(f"done {request}")


front, back = multiprocessing.Pipe()
server = multiprocessing.get_context("fork").Process(target=serve, args=(back,))
server.start()
for number in range(3000):
    front.send(f"request {number}")
    front.recv()
getattr(server, sys.argv[2])()
server.join()
