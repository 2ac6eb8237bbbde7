import json

import pytest
from harness import EVERY_CHECK, calling, checks_in, execute, run_checks


def pytest_make_parametrize_id(val, argname):
    """A compressed sample holds the time, so parallel workers that named a test after its bytes would disagree."""
    return argname if isinstance(val, bytes) else None


def pytest_generate_tests(metafunc):
    """A test that takes `each_check` runs once for every `check_` function of its module."""
    if "each_check" in metafunc.fixturenames:
        checks = checks_in(vars(metafunc.module))
        metafunc.parametrize("each_check", list(checks.values()), ids=list(checks))


def pytest_itemcollected(item):
    if {"on_ranks", "read_on_ranks"}.intersection(item.fixturenames):
        item.add_marker("ranks")


@pytest.fixture
def on_ranks(request):
    """Call a top-level function on so many MPI ranks, where it must succeed, and return what was printed.

    Arguments are literals, and a path arrives as text. With few `round_bytes`, even a tiny exchange takes many rounds.
    """

    def call(ranks, function, *arguments, round_bytes=None, env=(), **options):
        if function is EVERY_CHECK:
            function, arguments = run_checks, (request.path, *arguments)
        env = dict(env) | ({"BULKSTEP_ROUND_BYTES": round_bytes} if round_bytes else {})
        finished = execute(calling(function, *arguments), ranks=ranks, env=env, **options)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    return call


@pytest.fixture
def holds_on_any_ranks(on_ranks, tmp_path):
    """Check a property of random graphs in this process, and then of the same graphs on 2 ranks and on 3."""
    from random_graphs import checked_cases, replay

    def hold(check, examples=40):
        (tmp_path / "cases.json").write_text(json.dumps(checked_cases(check, examples)))
        arguments = check.__code__.co_filename, check.__name__, tmp_path / "cases.json"
        on_ranks(2, replay, *arguments, 1)
        on_ranks(3, replay, *arguments, 2, round_bytes=21)

    return hold


@pytest.fixture(autouse=True)
def errors_in_the_commands_words(request, monkeypatch):
    """A test that runs the command or its parts in this process expects flags, where the library has keywords."""
    if hasattr(request.module, "command_line") or request.path.parent.name in ("io", "parsers", "pegasus"):
        monkeypatch.setattr("bulkstep.spoken_options._is_command", True)
