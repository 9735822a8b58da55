import re

patterns = [re.compile(rf"(?P<key>field{number})\s*=\s*(\d+|\w+)") for number in range(100)]
matches = [pattern.findall("field7 = 12, field42 = on") for pattern in patterns]
