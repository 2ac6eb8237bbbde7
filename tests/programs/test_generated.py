"""Compiled, a generated program gives the answer that it gives as ordinary Python, or it raises."""

import runpy

import numpy as np
import pytest
from programs import generated

import bulkstep

pytestmark = pytest.mark.compiler

VERTICES = 30


def differences(seed, count, folder):
    """Each function on which the modes differ, with their first differing answers; and how often only one raised."""
    sources = generated.functions(seed, (generated.BODIES * count)[:count], depth=2)
    (path := folder / "generated.py").write_text(generated.program(sources))
    program, start = runpy.run_path(path)["Generated"](), generated.start_values(seed, VERTICES)
    graph = bulkstep.Graph.from_edges([0], [1], vertices=np.arange(VERTICES))
    outcomes = []
    for interpreted in (False, True):
        table = bulkstep.run(graph, program, start=start, interpreted=interpreted).to_arrow()
        outcomes.append([np.array(table[name].to_pylist()) for name in ("found", "failed")])
    (compiled, refused), (python, raised) = outcomes
    is_wrong = ~refused & (raised | ~np.isclose(compiled, python, rtol=1e-12, atol=0, equal_nan=True))
    firsts = {case: is_wrong[:, case].argmax() for case in np.flatnonzero(is_wrong.any(axis=0))}
    wrong = [
        (sources[case], compiled[i, case], "raised" if raised[i, case] else python[i, case])
        for case, i in firsts.items()
    ]
    return wrong, (refused & ~raised).mean(), refused.mean()


@pytest.mark.slow
def test_compiled_code_gives_pythons_answer_or_raises(tmp_path):
    wrong, only_compiled_raised, compiled_raised = differences(seed=0, count=len(generated.BODIES), folder=tmp_path)
    assert not wrong
    assert only_compiled_raised < 0.15 and compiled_raised < 0.3  # A compiler that always raised would prove nothing.
