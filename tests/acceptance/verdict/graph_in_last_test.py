"""Each test drops what it made. The last one runs a few layers forward and never backward."""

import unittest

import torch


class Layers(unittest.TestCase):
    def test_add(self):
        self.assertEqual((torch.ones(2) + 1).sum(), 4)

    def test_mean(self):
        self.assertEqual(torch.ones(2).mean(), 1)

    def test_product(self):
        self.assertEqual(torch.ones(2).prod(), 1)

    def test_shape(self):
        self.assertEqual(torch.ones(2).shape, (2,))

    def test_stack(self):
        x = torch.randn(256, 64, requires_grad=True)
        for _layer in range(7):
            x = x.tanh()
        self.assertEqual(x.shape, (256, 64))


unittest.main()
