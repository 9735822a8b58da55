# holder: hits
# held_by: python
"""A match object keeps the whole text that was searched."""

import re


class Job:
    def __init__(self):
        self.hits, self.number = [], 0

    def step(self):
        self.number += 1
        page = f"<title>{self.number}</title>".ljust(100_000)
        title = re.search(r"<title>(\d+)", page)
        self.hits.append(title)  # fix: self.hits.append(title[1])
