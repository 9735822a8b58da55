import hashlib

digest = b""
for _ in range(20_000):
    digest = hashlib.sha256(digest + bytes(600)).digest()
