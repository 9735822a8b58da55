# holder: tiles
# held_by: python
# repeats: steps, steps * 3
class Job:
    def __init__(self):
        self.tiles, self.page = {}, 0

    def step(self):
        self.page += 1
        for column in range(3):
            tile = bytearray(40_000)
            self.tiles[self.page, column] = tile  # fix: self.tiles[0, column] = tile
