# holder: retries
# held_by: python
def sender(body):
    def send():  # culprit
        return len(body)

    return send  # culprit


class Job:
    def __init__(self):
        self.retries = []

    def step(self):
        send = sender(bytes(80_000))
        self.retries.append(send)  # fix: self.retries[:] = [send]
        send()
