import functools


def fold(acc, n):
    acc["job"].step()
    return {**acc, "n": n}


final = functools.reduce(fold, range(STEPS), {"job": Job()})
