"""The currency or unit that stands beside the numbers of a column."""

import re
import unicodedata
from collections import Counter

from app.reading.types.column import ArrowColumn, sample
from ensembles.schema import CURRENCY_SIGNS, DURATION, MISSING_MARKERS, PERCENT, duration_seconds

# With a leading zero it is a code, such as CAD001.
_AMOUNT = r"[-\u2212]?(?!0\d)[.,]?\d(?:[\d.,' \u00a0\u202f]*\d)?"
_AFFIX = r"[^\d\s.,()+\u2212-][^\d\s,()+\u2212-]{0,11}"
_AMOUNT_AND_AFFIX = re.compile(rf"[-+(\u2212]?(?:({_AFFIX})\s?{_AMOUNT}|{_AMOUNT}(\s?{_AFFIX}[23]?))[-)]?")
# Before a number, a word more often starts a label (shop 12, SKU 400), so it must be a known currency.
_CURRENCY_WORDS = re.compile(
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|"
    "KWD|KZT|LKR|MAD|MXN|MYR|NGN|NOK|NPR|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TRY|TWD|TZS|"
    r"UAH|UGX|USD|VND|XAF|XOF|ZAR|(?:Rs|Rp|RM|[Kk]r|S?Fr|KSh|Ksh|Tk|S/|zł|Kč)\.?"
)
# After a number, these make a rank, a seat or a time of day.
_NO_UNIT = re.compile(r"[A-Z]|\s?(?i:st|nd|rd|th|[ap]\.?m\.?|[ºª]|\W)")


def find_unit(cells: ArrowColumn) -> str:
    """The one that most cells have, or "". Cells with another unit will not fit the column."""
    texts = [text.strip() for text in sample(cells).drop_null().to_pylist()]
    texts = [text for text in texts if text.lower() not in MISSING_MARKERS and len(text) < 60]
    units = Counter(filter(None, map(_unit_of, texts)))
    if not units:
        return ""
    unit, count = units.most_common(1)[0]
    # Some programs write a currency sign on a few cells only.
    is_common = 2 * units.total() > len(texts) and 3 * count > len(texts)
    return unit if is_common or unit in set(CURRENCY_SIGNS) else ""


def _unit_of(text: str) -> str:
    if duration_seconds(text) is not None and not text[:3].count(":"):  # 02:00:00 is a time of day.
        return DURATION
    match = _AMOUNT_AND_AFFIX.fullmatch(text)
    if not match:
        return ""
    before, after = match.groups("")
    affix = before or after.strip()
    if unicodedata.normalize("NFKC", after.strip()) == PERCENT:
        return PERCENT
    if any(unicodedata.category(character) == "Sc" for character in affix):
        return affix
    if before:
        return before if _CURRENCY_WORDS.fullmatch(before) else ""
    is_exponent = re.fullmatch("[eE][23]", after)
    return affix if affix == "°" or not (_NO_UNIT.fullmatch(after) or is_exponent) else ""
