"""Searches its log with one regular expression."""

import re

logged_times = re.findall(r"took (\d+) ms", "request 17 took 250 ms\n" * 20_000)
