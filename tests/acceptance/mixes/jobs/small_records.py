# holder: events
# held_by: python
# steps: 200 400
# repeats: steps, steps * 100
class Job:
    def __init__(self):
        self.events = []

    def step(self):
        self.mark = len(self.events)  # fix: self.events.clear()
        for number in range(100):
            self.events.append((number, bytes(1500)))  # culprit
