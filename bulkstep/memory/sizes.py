"""Amounts of memory as users type them: `2G` is 2 GiB."""

import math
import re
from numbers import Integral

from bulkstep.errors import InputError

_UNITS = "KMGTP"
_SIZE = re.compile(r"(\d{1,20}\.?\d{0,9}|\.\d{1,9}) *(?:([KMGTP])I?)?B?", re.IGNORECASE | re.ASCII)


def parse_size(given: int | str) -> int:
    size = 0
    if isinstance(given, Integral):
        size = int(given)
    elif isinstance(given, str) and (match := _SIZE.fullmatch(given.strip())):
        number, unit = match.groups()
        size = int(float(number) * 1024 ** (_UNITS.index(unit.upper()) + 1 if unit else 0))
    if not 0 < size < 1 << 62:
        raise InputError(f"--memory takes a size such as 800M, 2G or 1.5T, not {given!r}")
    return size


def spelled_size(size: float) -> str:
    """Spell a size, rounded up to two or three digits, so that it is enough if it is given to `--memory`."""
    if size < 1024:
        return f"{math.ceil(size)}B"
    power = min((int(size).bit_length() - 1) // 10, len(_UNITS))
    number = size / 1024**power
    return f"{math.ceil(number * 10) / 10 if number < 10 else math.ceil(number):g}{_UNITS[power - 1]}"
