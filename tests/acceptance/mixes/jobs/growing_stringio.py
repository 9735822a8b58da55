# holder: captured
# held_by: python | native
# steps: 16 40 200
# repeats: any
import io


class Job:
    def __init__(self):
        self.captured, self.width = io.StringIO(), 60_000  # culprit

    def step(self):
        self.captured.write("-" * self.width)  # culprit
        self.captured.flush()  # fix: self.captured = io.StringIO()
