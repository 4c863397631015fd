"""Compiled HMAX kernels. tests/hmax/test_equations.py has their NumPy references.

Maps are flattened, so that a loop over positions is contiguous and can be vectorised. Positions
where the window crosses a row boundary are computed and discarded. Indices are unsigned because
numba's negative-index check prevents vectorisation. NaN marks a missing value, so no kernel may
assume finite inputs.
"""

import numpy as np
from numpy.typing import NDArray

import itbench
import itbench_simd
from itbench_stimuli.compilation import make_kernel_decorator

FloatArray = NDArray[np.float32]
IndexArray = NDArray[np.intp]

# Positions per block, sized so that the partial sums fit in the L1 cache. A power of two would map
# several blocks to the same cache sets.
BLOCK_SIZE = 1088
# The vector width of `compute_dense_scores`.
PATCH_LANES = 16

itbench_simd.require_compiler(itbench.InputError)
_DEPENDENCIES = __file__, itbench_simd.__file__
compile_kernel = make_kernel_decorator(
    *_DEPENDENCIES, fastmath={"contract", "reassoc"}, error_model="numpy"
)
