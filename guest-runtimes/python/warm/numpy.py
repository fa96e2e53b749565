"""numpy, with the buffer that OpenBLAS takes at the first matrix product."""

import numpy as np

square = np.random.default_rng(0).random((200, 200))
repr(np.linalg.inv(square @ square))
