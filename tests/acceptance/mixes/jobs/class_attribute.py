# holder: parts
# held_by: python
class Message:
    parts = []

    def __init__(self):
        self.subject = "report"  # fix: self.parts = []

    def attach(self, part):
        self.parts.append(part)  # culprit


class Job:
    def step(self):
        Message().attach(bytearray(70_000))
