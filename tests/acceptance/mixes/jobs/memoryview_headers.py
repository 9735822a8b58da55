# holder: headers
# held_by: python
class Job:
    def __init__(self):
        self.headers = []

    def step(self):
        datagram = bytearray(100_000)
        view = memoryview(datagram)
        self.headers.append(view[:16])  # fix: self.headers.append(bytes(view[:16]))
