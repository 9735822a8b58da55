corpus = bytearray()
for _ in range(100):
    corpus += bytes(100_000)
