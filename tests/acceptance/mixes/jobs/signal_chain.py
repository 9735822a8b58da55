# holder: excepthook | previous
# held_by: python
import sys


def install_crash_reporter(context):
    previous = sys.excepthook  # fix: previous = sys.__excepthook__

    def report(kind, value, tb):
        print(len(context))
        previous(kind, value, tb)

    sys.excepthook = report  # culprit


class Job:
    def step(self):
        install_crash_reporter(bytearray(100_000))
