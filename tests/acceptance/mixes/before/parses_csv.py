import csv

people = list(csv.DictReader(["name,age", *(f"person {number},{number % 90}" for number in range(5_000))]))
