import re

job = Job()


def expand(m):
    job.step()
    return m[1].upper()


rendered = re.sub(r"\{(\w+)\}", expand, "a {name} b " * STEPS)
