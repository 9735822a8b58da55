"""Warms a memoised table of primes."""

import functools


@functools.cache
def sieve_up_to(limit):
    sieve = bytearray([1]) * limit
    for factor in range(2, 20):
        sieve[factor * 2 :: factor] = bytes(len(range(factor * 2, limit, factor)))
    return sieve


for sieve_limit in range(40_000, 70_000, 1000):
    sieve_up_to(sieve_limit)
