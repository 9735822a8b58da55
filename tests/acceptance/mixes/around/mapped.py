import collections
import itertools

# The loop is in C, so no Python code runs between two steps.
collections.deque(map(Job.step, itertools.repeat(Job(), STEPS)), maxlen=0)
