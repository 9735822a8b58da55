"""A bytearray gains packets, and loses each whole message from its front."""


class Job:
    def __init__(self):
        self.buffer, self.size = bytearray(), 100_000

    def step(self):
        self.buffer += bytes(self.size)
        while len(self.buffer) >= 270_000:
            self.message = bytes(self.buffer[:270_000])
            del self.buffer[:270_000]
