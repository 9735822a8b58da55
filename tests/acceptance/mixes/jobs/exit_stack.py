# holder: resources | _exit_callbacks
# held_by: python
"""Files for one request are entered on the service's ExitStack."""

import contextlib
import io


class Job:
    def __init__(self):
        self.resources, self.size = contextlib.ExitStack(), 100_000

    def step(self):
        upload = io.BytesIO(bytes(self.size))
        self.resources.enter_context(upload)  # fix: pass
        return upload.read(4)
