# holder: transfers
# held_by: python
# steps: 40 200 400
# repeats: steps, steps / 2
class Job:
    def __init__(self):
        self.transfers, self.number = {}, 0

    def step(self):
        self.number += 1
        self.transfers[self.number] = bytearray(150_000)  # culprit
        if self.number % 4 == 0:
            for number in range(self.number - 3, self.number + 1, 2):  # fix: for number in list(self.transfers):
                del self.transfers[number]
