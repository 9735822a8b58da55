import io

import numpy as np

_out = io.BytesIO()
np.savez_compressed(_out, a=np.zeros(200_000), b=np.arange(50_000))
np.savetxt(io.StringIO(), np.ones((500, 10)))
