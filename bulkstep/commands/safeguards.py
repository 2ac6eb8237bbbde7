"""Refusing outputs that would destroy an input, or spoil it for the next run."""

import os
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

from bulkstep.errors import OutputError
from bulkstep.io.paths import STANDARD_INPUT, expand, is_data, shown


def refuse_to_overwrite(inputs: Sequence[str], outputs: Sequence[Any]) -> None:
    for outer, inner in permutations(outputs, 2):
        if _real(inner).is_relative_to(_real(outer)):
            raise OutputError(f"will not write {inner}: the other output, {outer}, would replace it")
    existing = [output for output in outputs if _real(output).is_file() or _real(output).is_dir()]
    for path in expand(inputs) if existing else ():
        for output in existing:
            if _real("/dev/stdin" if path == STANDARD_INPUT else path).is_relative_to(_real(output)):
                raise OutputError(f"will not write {output}: that would replace the input {shown(path)}")
    for folder in (folder for folder in inputs if _real(folder).is_dir()):
        for output in (output for output in outputs if _real(output).is_relative_to(_real(folder))):
            if all(map(is_data, _real(output).relative_to(_real(folder)).parts)):
                raise OutputError(f"will not write {output}: the next run would read it as part of the input {folder}")


def _real(path: Any) -> Path:
    return Path(os.path.realpath(path))
