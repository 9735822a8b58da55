# holder: lines
# held_by: python
class Job:
    def __init__(self):
        self.lines, self.text = [], ("word " * 80 + "\n") * 200

    def step(self):
        self.lines.extend(self.text.splitlines())  # fix: self.lines = self.text.splitlines()
