import io
import shutil


class Sink:
    def __init__(self):
        self.job = Job()

    def write(self, chunk):
        self.job.step()
        return len(chunk)


shutil.copyfileobj(io.BytesIO(bytes(512 * STEPS)), Sink(), 512)
