staging = {}
for row_number in range(300):
    staging[row_number] = bytearray(100_000)
del staging
