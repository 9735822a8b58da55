import numpy as np

pyramid = [np.random.rand(1024, 1024).astype("f4")]
while pyramid[-1].shape[0] > 4:
    top_level = pyramid[-1]
    pyramid.append((top_level[::2, ::2] + top_level[1::2, 1::2]) / 2)
