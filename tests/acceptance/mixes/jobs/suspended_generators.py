# holder: readers
# held_by: python
def read_blocks():
    block = bytearray(100_000)  # culprit
    while True:
        yield block[:16]


class Job:
    def __init__(self):
        self.readers = []

    def step(self):
        reader = read_blocks()
        self.header = next(reader)
        self.readers.append(reader)  # fix: reader.close()
