import numpy as np

_x = np.arange(20_000.0)
_y = 3 * _x + np.sin(_x)
_c = np.polyfit(_x, _y, 2)
_res = _y - np.polyval(_c, _x)
_h, _e = np.histogram(_res, 20)
print(_c, _h.max(), np.median(_res))
