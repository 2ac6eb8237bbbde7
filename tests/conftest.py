import pytest


def pytest_make_parametrize_id(val, argname):
    """A compressed sample holds the time, so parallel workers that named a test after its bytes would disagree."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def errors_in_the_commands_words(request, monkeypatch):
    """A test that runs the command or its parts in this process expects flags, where the library has keywords."""
    if hasattr(request.module, "command_line") or request.path.parent.name in ("io", "parsers", "pegasus"):
        monkeypatch.setattr("bulkstep.spoken_options._is_command", True)
