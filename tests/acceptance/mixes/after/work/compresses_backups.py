"""Compresses one backup after another, keeping none."""

import zlib

for backup_day in range(30):
    backup_size = len(zlib.compress(bytes([backup_day]) * 300_000, 1))
