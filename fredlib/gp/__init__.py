"""Sparse Gaussian processes: kernels, starts, the two forms of the ELBO, and prediction.

GPyTorch is slow to import, so callers import the module that they need.

Notation: `x` (N, d) are the real rows, `y` (N, C) their targets and `z` (m, d) the inducing points.
All C outputs share one kernel, one noise variance and one set of points.
"""

import warnings

# GPyTorch's import sets this off, and there is nothing that a user can do about it.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated", FutureWarning)

KERNELS = ("rbf", "laplace", "ntk", "entk")
STARTS = ("dpp", "greedy", "random", "sampled-dpp")
