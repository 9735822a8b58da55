archive = bytearray(40_000_000)
