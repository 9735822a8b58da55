# holder: received
# held_by: python
def consume():
    received = []
    while True:
        chunk = yield
        received.append(chunk)  # fix: received = [chunk]


class Job:
    def __init__(self):
        self.consumer = consume()
        next(self.consumer)

    def step(self):
        self.consumer.send(bytes(100_000))
