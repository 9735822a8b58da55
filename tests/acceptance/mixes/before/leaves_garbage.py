for _ in range(200):
    draft = {"text": bytearray(50_000)}
    draft["self"] = draft
del draft
