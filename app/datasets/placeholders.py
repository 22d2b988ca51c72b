"""Numbers such as -9999 that stand for "not measured".

Trees set such a value apart in a feature. In a target they would learn it as an amount.
"""

from itertools import product

import numpy as np

from ensembles.arrays import Floats, Offsets

_CUSTOMARY = {-32768.0, -32767.0, 32767.0} | {
    float(f"{sign}{digit * n_before}.{digit * n_after}")
    for sign, digit, n_before, n_after in product("+-", "789", range(2, 13), range(4))
}
_FEWEST_OTHERS = 5
_LOOKED_AT = 3


def find_placeholders(distinct: Floats, counts: Offsets) -> list[int]:
    """The positions, among a column's sorted values, of special numbers that lie far from all the others.

    Special are the likes of 999, and a negative whole number that comes again where no other is negative.
    """
    if len(distinct) <= _FEWEST_OTHERS:
        return []
    ends = distinct[:_LOOKED_AT].tolist() + distinct[-_LOOKED_AT:].tolist()
    special = {value for value in ends if value in _CUSTOMARY}
    if ends[0] < 0 <= ends[1] and ends[0].is_integer() and counts[0] > 1:
        special.add(ends[0])
    if not special or len(distinct) - len(special) < _FEWEST_OTHERS:
        return []
    low, high = distinct[~np.isin(distinct, list(special))][[0, -1]].tolist()
    far = sorted(value for value in special if max(low - value, value - high) > 2 * (high - low))
    return [int(at) for at in np.searchsorted(distinct, far)]
