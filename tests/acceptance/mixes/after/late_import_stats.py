import statistics

print(statistics.stdev(range(2000)))
