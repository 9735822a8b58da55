# holder: entries
# held_by: python
# steps: 40 200 1000
# repeats: any
import copy


class Job:
    def __init__(self):
        self.entries = []
        self.n = 0

    def step(self):
        self.n += 1
        self.entries.append({"id": self.n, "acked": False, "body": bytearray(100_000)})  # culprit
        self.entries[-1]["ack"] = True  # fix: self.entries[-1]["acked"] = True
        if self.n % 7 == 0:
            self.entries = [copy.deepcopy(e) for e in self.entries if not e["acked"]]  # culprit
