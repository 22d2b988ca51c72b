"""A feature matrix as kernels read it."""

from typing import NamedTuple

import numpy as np

from ensembles.arrays import Floats
from ensembles.jit import inline


class FlatMatrix(NamedTuple):
    """One type for row-major and column-major matrices, so that each kernel compiles once."""

    values: Floats
    row_step: int
    feature_step: int
    n_features: int


def flatten(matrix: Floats) -> FlatMatrix:
    n_rows, n_features = matrix.shape
    by_column = matrix.strides[0] < matrix.strides[1]
    values = (matrix.T if by_column else matrix).astype(np.float64, copy=False).ravel()
    values.flags.writeable = False
    return (
        FlatMatrix(values, 1, n_rows, n_features)
        if by_column
        else FlatMatrix(values, n_features, 1, n_features)
    )


@inline
def place_of(matrix: FlatMatrix, row: int, feature: int) -> np.uint64:
    return np.uint64(row * matrix.row_step + feature * matrix.feature_step)


@inline
def cell(matrix: FlatMatrix, row: int, feature: int) -> float:
    value: float = matrix.values[place_of(matrix, row, feature)]
    return value
