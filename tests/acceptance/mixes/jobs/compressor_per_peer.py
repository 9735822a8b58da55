# holder: codecs
# held_by: python
import zlib


class Job:
    def __init__(self):
        self.codecs = {}
        self.port = 40000

    def step(self):
        self.port += 1
        peer = ("client", self.port)  # fix: peer = ("client", self.port % 2)
        if peer not in self.codecs:
            self.codecs[peer] = zlib.compressobj(6, zlib.DEFLATED, 14, 6)  # culprit
        return self.codecs[peer].compress(b"hello" * 200)
