# holder: archive | sink
# held_by: python
import io
import os
import zipfile


class Job:
    def __init__(self):
        self.sink = io.BytesIO()
        self.archive = zipfile.ZipFile(self.sink, "w")
        self.n = 0

    def step(self):
        self.n += 1
        blob = os.urandom(100_000)
        archive = self.archive  # fix: archive = zipfile.ZipFile(io.BytesIO(), "w")
        archive.writestr(f"debug/{self.n}.bin", blob)  # culprit
