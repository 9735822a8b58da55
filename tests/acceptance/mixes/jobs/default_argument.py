# holder: seen | __defaults__ | visit
# held_by: python
def visit(page, seen=[]):  # noqa: B006
    seen.append(page)  # culprit
    return len(seen)


class Job:
    def step(self):
        page = bytes(100_000)
        visit(page)  # fix: visit(page, [])
