# holder: send | call_args_list | _mock_call_args_list | _mock_mock_calls
# held_by: python
"""A Mock that stands in for a client records every payload."""

from unittest import mock


class Job:
    def __init__(self):
        self.send, self.size = mock.Mock(), 100_000  # fix: self.send, self.size = len, 100_000

    def step(self):
        payload = bytes(self.size)
        self.send(payload)  # culprit
