# held_by: python
# holder: _undo
import copy


class Editor:
    def __init__(self):
        self.doc = {"layers": [bytearray(25_000) for _ in range(4)], "rev": 0}
        self._undo, self._redo = [], []

    def checkpoint(self):
        state = copy.deepcopy(self.doc)
        self._undo.append(state)  # fix: self._undo = self._undo[-2:] + [state]
        self._redo.clear()


class Job:
    def __init__(self):
        self.editor = Editor()

    def step(self):
        self.editor.checkpoint()
        self.editor.doc["rev"] += 1
