# holder: predictions
# held_by: python
# steps: 40 200 1000
"""Two lists fill in an epoch, and only one is cleared at its end."""


class Job:
    def __init__(self):
        self.inputs, self.predictions, self.size = [], [], 100_000

    def remember(self, where):
        where.append(bytes(self.size))  # culprit

    def step(self):
        self.remember(self.inputs)
        self.remember(self.predictions)  # culprit
        if len(self.inputs) == 5:
            self.inputs.clear()  # fix: self.inputs, self.predictions = [], []
