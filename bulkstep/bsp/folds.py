"""The ways in which `compute` may add a value to an aggregator, which are those that act as its combiner does."""

import operator
from collections.abc import Callable
from itertools import product

import numpy as np

from bulkstep.bsp.combiners import Combiner
from bulkstep.jit.strict.totals import Fold, operation_of

_CANDIDATES = (operator.add, operator.or_, operator.and_, operator.mul, operator.xor, max, min)
_SAMPLES: dict[str, tuple[float, ...]] = {
    "b": (False, True),
    "i": (-5, 0, 3, 6, 2**30 + 1),
    "u": (0, 3, 6, 2**30 + 1),
    "f": (-2.5, 0.0, 3.0, 1e30),
}


def fold_of(name: str, combiner: Combiner) -> Fold:
    """A combiner of the user's may be `lambda a, b: a * b`, and `*=` is then its fold. Trying it out shows that."""
    function = getattr(combiner.function, "py_func", combiner.function)
    samples = _SAMPLES[combiner.dtype.kind]
    alike = [operation_of(candidate) for candidate in _CANDIDATES if _agree(function, candidate, samples)]
    shown = alike[0] if alike else getattr(function, "__name__", "combine")
    advice = f"{shown}= x" if len(shown) == 1 and alike else f"= {shown}(step.totals.{name}, x)"
    return Fold(name, (*alike, *["-"] * ("+" in alike), operation_of(function)), advice)


def _agree(
    first: Callable[[float, float], object], second: Callable[[float, float], object], samples: tuple[float, ...]
) -> bool:
    try:
        with np.errstate(all="ignore"):
            return all(first(a, b) == second(a, b) for a, b in product(samples, repeat=2))
    except Exception:
        return False
