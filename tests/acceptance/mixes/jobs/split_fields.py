# holder: fields
# held_by: python
# steps: 16 40 200
"""The fields of each record are added to those of all earlier ones."""

RECORD = ",".join(f"field{n:0150}" for n in range(500))


class Job:
    def __init__(self):
        self.fields = []

    def step(self):
        self.fields += RECORD.split(",")  # fix: self.fields = RECORD.split(",")
