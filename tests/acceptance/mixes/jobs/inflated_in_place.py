# holder: messages
# held_by: python
"""Each compressed message is replaced by its text, which is never needed again."""

import zlib


class Job:
    def __init__(self):
        packed = zlib.compress(b"hello" * 20_000)
        self.messages, self.number = [bytearray(packed) for _ in range(1100)], 0

    def step(self):
        text = zlib.decompress(self.messages[self.number])  # culprit
        self.messages[self.number] = text  # fix: self.messages[self.number] = None
        self.number += 1
