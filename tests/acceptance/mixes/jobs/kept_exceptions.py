# holder: errors
# held_by: python
# steps: 16 40 200
def decode(size):
    packet = bytearray(size)
    raise ValueError(f"no header in {len(packet)} bytes")


class Job:
    def __init__(self):
        self.errors = []

    def step(self):
        try:
            decode(100_000)
        except ValueError as error:
            self.errors.append(error)  # fix: self.reason = str(error)
