import io
import unittest


class Preflight(unittest.TestCase):
    def test_disk(self):
        import shutil

        self.assertGreater(shutil.disk_usage("/").total, 0)

    def test_codec(self):
        self.assertEqual("é".encode().decode(), "é")

    def test_clock(self):
        import time

        self.assertGreater(time.time(), 0)

    def test_math(self):
        self.assertEqual(sum(range(4)), 6)

    def test_sort(self):
        self.assertEqual(sorted([2, 1]), [1, 2])


unittest.TextTestRunner(stream=io.StringIO()).run(unittest.defaultTestLoader.loadTestsFromTestCase(Preflight))
