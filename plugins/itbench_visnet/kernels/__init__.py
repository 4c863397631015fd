"""Compiled VisNet kernels, and their array types.

Unsigned indices avoid numba's negative-index check. Training amplifies any change in rounding, so
the order of every sum is part of a kernel's contract.
"""

import numpy as np
from numpy.typing import NDArray

import itbench
import itbench_simd
from itbench_stimuli.compilation import make_kernel_decorator

FloatArray = NDArray[np.float32]
DoubleArray = NDArray[np.float64]
NeuronIndexArray = NDArray[np.uint16]
IndexArray = NDArray[np.uint32]

itbench_simd.require_compiler(itbench.InputError)
_DEPENDENCIES = __file__, itbench_simd.__file__
compile_kernel = make_kernel_decorator(*_DEPENDENCIES, fastmath=True, error_model="numpy")
compile_ordered_kernel = make_kernel_decorator(*_DEPENDENCIES, fastmath=False, error_model="numpy")
"""For sums that the compiler must not reorder."""

LANE_COUNT = 8
"""The number of images or synapses in one vector."""
