import queue
import socket


class Conn:
    def __init__(self):
        self.a, self.b = socket.socketpair()
        self.buf = bytearray(65536)


conn_pool = queue.LifoQueue()
for _ in range(10):
    conn_pool.put(Conn())
