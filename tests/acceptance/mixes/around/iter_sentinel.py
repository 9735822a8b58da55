import collections
import itertools

job = Job()
collections.deque(itertools.starmap(lambda: job.step() and None, itertools.repeat((), STEPS)), maxlen=0)
