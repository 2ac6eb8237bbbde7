"""Another module of the user's."""

OFFSET = 1000


def offset_in_degree(vertex):
    return OFFSET + vertex.in_degree


def claim(holds):
    assert holds, "my claim"


def applied(function, value):
    return function(value)
