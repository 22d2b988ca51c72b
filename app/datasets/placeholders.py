"""Numbers such as -9999 that stand for "not measured".

Trees set such a value apart in a feature. In a target they would learn it as an amount.
"""

from itertools import product

import numpy as np

from ensembles.arrays import Floats, Offsets

_ENDS_OF_INTEGER_TYPES = {-32768.0, -32767.0, 32767.0, 65535.0, -(2.0**31), 2.0**31 - 1, 2.0**32 - 1}
_CUSTOMARY = _ENDS_OF_INTEGER_TYPES | {
    float(f"{sign}{digit * n_before}.{digit * n_after}")
    for sign, digit, n_before, n_after in product("+-", "789", range(2, 13), range(4))
}
# Scientific formats fill their gaps with 1e20 or more. Among the masses of stars, such numbers are real.
_HUGE, _LARGEST_ORDINARY = 1e20, 1e12
_FEWEST_OTHERS = 5
_LOOKED_AT = 3


def find_placeholders(distinct: Floats, counts: Offsets) -> list[int]:
    """The positions, among a column's sorted values, of special numbers that lie far from all the others.

    Special are the likes of 999 or 1e20, and a negative minimum that comes again. A repeated -999 need not
    be far, if no other number is negative.
    """
    if len(distinct) <= _FEWEST_OTHERS:
        return []
    ends = distinct[:_LOOKED_AT].tolist() + distinct[-_LOOKED_AT:].tolist()
    is_ordinary = abs(distinct[len(distinct) // 2]) < _LARGEST_ORDINARY
    special = {value for value in ends if value in _CUSTOMARY or (is_ordinary and abs(value) >= _HUGE)}
    lowest = ends[0]
    is_repeated_negative = lowest < 0 and counts[0] > 1
    if is_repeated_negative:
        special.add(lowest)
    if not special or len(distinct) - len(special) < _FEWEST_OTHERS:
        return []
    low, high = distinct[~np.isin(distinct, list(special))][[0, -1]].tolist()
    far = {value for value in special if max(low - value, value - high) > 2 * (high - low)}
    if is_repeated_negative and lowest in _CUSTOMARY and ends[1] >= 0:
        far.add(lowest)
    return [int(at) for at in np.searchsorted(distinct, sorted(far))]
