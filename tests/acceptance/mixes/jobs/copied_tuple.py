# holder: versions
# held_by: python
"""An immutable state is copied with one more version in every step."""


class Job:
    def __init__(self):
        self.versions, self.size = (), 100_000

    def step(self):
        draft = bytes(self.size)
        self.versions = (*self.versions, draft)  # fix: self.versions = (*self.versions[-1:], draft)
