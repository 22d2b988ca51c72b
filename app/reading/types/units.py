"""The currency or unit that stands beside the numbers of a column."""

import re
import unicodedata
from collections import Counter

from app.reading.types.column import ArrowColumn, sample
from ensembles.schema import CURRENCY_SIGNS, DURATION, MISSING_MARKERS, PERCENT, duration_seconds
from ensembles.schema.numbers import NO_CENTS, NUMBER_PLACE

# With a leading zero it is a code, such as CAD001.
_AMOUNT = r"[-\u2212\u2013(]?(?!0\d)[.,]?\d(?:[\d.,' \u00a0\u2009\u202f]*\d)?"
_WORD = r"[^\d\s.,()+#\u2212\u2013-][^\d\s,()+#\u2212\u2013-]{0,11}"
# A unit may have a power, a second word or a divisor: m2, sq ft, l/100km.
_UNIT = rf"{_WORD}(?:[23]| {_WORD}|(?<=/)10+ ?{_WORD})?"
_AMOUNT_AND_UNIT = re.compile(
    rf"[-+(\u2212\u2013]?(?:({_WORD})\s*)?{_AMOUNT}([.,][-\u2013]-?)?(\s?{_UNIT})?[-)]?"
)
# Before a number, a word more often starts a label (shop 12, SKU 400), so it must be a known currency.
_CURRENCY_WORDS = re.compile(
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|"
    "KWD|KZT|LKR|MAD|MXN|MYR|NGN|NOK|NPR|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TRY|TWD|TZS|"
    r"UAH|UGX|USD|VND|XAF|XOF|ZAR|(?:Rs|Rp|RM|[Kk]r|S?Fr|KSh|Ksh|Tk|S/|zł|Kč)\.?"
)
# After a number, these make a rank, a seat or a time of day.
_NO_UNIT = re.compile(r"[A-Z]|[eE][23]|\s?(?i:(st|nd|rd|th|[ap]\.?m\.?|[ºª])( .+)?|[^\w°])")


def find_unit(cells: ArrowColumn) -> str:
    """The one that most cells have, or "". Cells with another unit will not fit the column."""
    texts = [text.strip() for text in sample(cells).drop_null().to_pylist()]
    texts = [text for text in texts if text.lower() not in MISSING_MARKERS and len(text) < 60]
    units = Counter(filter(None, map(_unit_of, texts)))
    if not units:
        return ""
    unit, count = units.most_common(1)[0]
    # Some programs write a currency sign on a few cells only, and only round prices end in a dash.
    is_common = 2 * units.total() > len(texts) and 3 * count > len(texts)
    return unit if is_common or unit in {*CURRENCY_SIGNS, NO_CENTS} else ""


def _unit_of(text: str) -> str:
    if duration_seconds(text) is not None and not text[:3].count(":"):  # 02:00:00 is a time of day.
        return DURATION
    match = _AMOUNT_AND_UNIT.fullmatch(text)
    if not match:
        return ""
    before, no_cents, after = match.groups("")
    if unicodedata.normalize("NFKC", before + after.strip()) == PERCENT:
        return PERCENT
    if before:
        unit = f"{before}{NUMBER_PLACE}{after.strip()}" if after else before
        return unit if has_currency_sign(before) or _CURRENCY_WORDS.fullmatch(before) else ""
    if after:
        return after.strip() if has_currency_sign(after) or not _NO_UNIT.fullmatch(after) else ""
    return NO_CENTS if no_cents else ""


def has_currency_sign(text: str) -> bool:
    return any(unicodedata.category(character) == "Sc" for character in text)
