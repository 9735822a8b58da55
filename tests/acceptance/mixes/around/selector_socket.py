import selectors
import socket

job = Job()
left_sock, right_sock = socket.socketpair()
sel = selectors.DefaultSelector()


def on_read(s):
    s.recv(64)
    job.step()


sel.register(right_sock, selectors.EVENT_READ, on_read)
for _n in range(STEPS):
    left_sock.send(b"go")
    for key, _mask in sel.select():
        key.data(key.fileobj)
