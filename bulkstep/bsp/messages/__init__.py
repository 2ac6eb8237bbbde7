"""Delivering what compiled and per-partition programs send.

A *broadcast* is one entry in its sender's outbox. A *letter* is a message with an address of its own. With a combiner,
a rank first folds all that it has for one vertex into a *partial*, and broadcasts go by the cheapest of three
strategies: `push` reads the senders' edges, `pull` the edges of the vertices that have not finished, and `sweep` all.
"""
