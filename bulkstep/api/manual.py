"""What `help` shows of an algorithm. It is made from the same description as the command's help."""

import inspect
import json
import textwrap
from collections.abc import Mapping

from bulkstep.api.catalog import Algorithm
from bulkstep.spoken_options import in_keywords

_WIDTH = 100
_EDGES = '{"source": list("aabcd"), "target": list("bccda")%s}'
_OF_EVERY_RUN = "`help(bulkstep.run)` explains the keywords that every algorithm takes, such as `checkpoint`."


def manual(algorithm: Algorithm) -> str:
    options = {name: parameter.option for name, parameter in algorithm.parameters.items()}
    needs = [option for option in ("weighted", "bipartite") if algorithm.reading.get(option)]
    edges = _EDGES % (', "weight": [1, 2, 3, 4, 5]' if "weighted" in needs else "")
    passed = "".join(f", {name}={json.dumps(option.example)}" for name, option in options.items() if option.example)
    example = [
        f">>> edges = {edges}",
        f">>> graph = bulkstep.Graph.from_table({', '.join(['edges', *(f'{option}=True' for option in needs)])})",
        f">>> result = bulkstep.{algorithm.name}(graph{passed})",
        ">>> best = result.top(3)",
    ]
    keywords = {
        name: option.help + (f" Default: {option.shown_default}." if option.shown_default else "")
        for name, option in options.items()
    }
    text = inspect.cleandoc(algorithm.function.__doc__ or "")
    sections = [text, _listed("Keywords", keywords), _OF_EVERY_RUN, _listed("Columns", algorithm.columns)]
    return "\n\n".join(filter(None, [*sections, "\n    ".join(["Example:", *example])]))


def _listed(heading: str, meanings: Mapping[str, str]) -> str:
    width = max(map(len, meanings), default=0) + 2
    entries = [
        textwrap.fill(
            in_keywords(meaning), _WIDTH, initial_indent=f"    {name:{width}}", subsequent_indent=" " * (4 + width)
        )
        for name, meaning in meanings.items()
    ]
    return "\n".join([f"{heading}:", *entries]) if entries else ""
