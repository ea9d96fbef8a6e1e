"""Linear algebra that stays on the calling thread.

NumPy's and SciPy's OpenBLAS shares large matrices out among threads, which is many times slower
when trials keep the cores busy. It can be limited only for the whole process, trials included. So
it gets the matrices that it never shares out, and torch, imported when first needed, gets the rest.
"""

import numpy as np
from scipy.linalg import cholesky, lapack

_SMALL_PRODUCT = 64**3  # multiplications
_MOST_PIECES = 8  # small products that are still quicker than the way through torch
_FEWEST_ROWS = 16  # of such a piece
_SMALL_SQUARE = 63  # rows


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A matrix times a matrix or a vector."""
    if len(left) * right.size <= _SMALL_PRODUCT:
        return np.asarray(left @ right)
    rows = _SMALL_PRODUCT // right.size
    if len(left) <= _MOST_PIECES * rows and rows >= _FEWEST_ROWS:
        return np.concatenate([left[at : at + rows] @ right for at in range(0, len(left), rows)])
    import torch

    from ppo_tuner.search.one_thread import one_thread

    with one_thread():
        return (torch.from_numpy(left) @ torch.from_numpy(right)).numpy()


def inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """The inverse of the lower factor. Raises LinAlgError unless it is positive definite."""
    if len(matrix) <= _SMALL_SQUARE:
        lower = cholesky(matrix, lower=True, check_finite=False)
    else:
        import torch

        from ppo_tuner.search.one_thread import one_thread

        with one_thread():
            factor, failed = torch.linalg.cholesky_ex(torch.from_numpy(matrix))
        if failed:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        lower = factor.numpy()
    return _triangular_inverse(lower)


def _triangular_inverse(lower: np.ndarray) -> np.ndarray:
    if len(lower) <= _SMALL_SQUARE:
        return np.asarray(lapack.dtrtri(lower, lower=True)[0])
    half, inverse = len(lower) // 2, np.zeros(lower.shape)
    inverse[:half, :half] = top = _triangular_inverse(lower[:half, :half])
    inverse[half:, half:] = bottom = _triangular_inverse(lower[half:, half:])
    inverse[half:, :half] = -product(bottom, product(lower[half:, :half], top))
    return inverse
