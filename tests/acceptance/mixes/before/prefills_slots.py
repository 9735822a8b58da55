"""Fills a table with placeholders, then overwrites each with its real value."""

slots = [bytes(20_000) for _ in range(150)]
for slot in range(len(slots)):
    slots[slot] = bytes([slot]) * 30_000
