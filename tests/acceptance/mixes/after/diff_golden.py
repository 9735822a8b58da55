import difflib

golden = ("row a\nrow b\nrow c\n" * 60).splitlines()
print(len(list(difflib.unified_diff(golden, [*golden[3:], "new"]))))
