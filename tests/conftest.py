def pytest_make_parametrize_id(val, argname):
    """A compressed sample holds the time, so parallel workers that named a test after its bytes would disagree."""
    return argname if isinstance(val, bytes) else None
