points = [(number, float(number), str(number)) for number in range(60_000)]
