# holder: EXTRAS
# held_by: python
import weakref

EXTRAS = weakref.WeakKeyDictionary()


class Document:
    pass


class Job:
    def step(self):
        document, index = Document(), bytearray(100_000)
        EXTRAS[document] = (document, index)  # fix: EXTRAS[document] = (None, index)
