# holder: inbox
# held_by: python
# repeats: any
class Job:
    def __init__(self):
        self.inbox = bytearray()  # culprit

    def step(self):
        self.inbox += bytes(60_000)  # culprit
        self.offset = len(self.inbox)  # fix: del self.inbox[:]
