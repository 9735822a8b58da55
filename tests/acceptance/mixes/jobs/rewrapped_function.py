# held_by: python
# holder: send
import functools


def signed(fn, cert):
    @functools.wraps(fn)
    def inner(*a):
        return len(cert)

    return inner


def raw_send(x):
    return x


class Job:
    def __init__(self):
        self.send = raw_send

    def step(self):
        cert = bytearray(100_000)
        self.send = signed(self.send, cert)  # fix: self.send = signed(raw_send, cert)
        self.send(1)
