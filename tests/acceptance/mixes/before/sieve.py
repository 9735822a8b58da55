def _primes():
    pending, n = {}, 2
    while n < 20_000:
        if n not in pending:
            yield n
            pending[n * n] = [n]
        else:
            for p in pending.pop(n):
                pending.setdefault(p + n, []).append(p)
        n += 1


bucket_sizes = list(_primes())
