# holder: transcript
# held_by: python
# steps: 16 40 100
class Job:
    def __init__(self):
        self.transcript, self.words = "", 10_000

    def step(self):
        reply = "word " * self.words
        self.transcript = self.transcript + reply  # fix: self.transcript = self.transcript[-1000:] + reply
