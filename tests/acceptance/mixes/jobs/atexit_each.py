# held_by: python | native
# holder: close | atexit | Session
import atexit


class Session:
    def __init__(self):
        self.recv = bytearray(100_000)
        atexit.register(self.close)  # fix: pass

    def close(self):
        self.closed = True


class Job:
    def step(self):
        s = Session()
        s.close()
