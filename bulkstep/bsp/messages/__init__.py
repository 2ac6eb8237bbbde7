"""Delivering what compiled and per-partition programs send.

A *broadcast* is one entry in its sender's outbox. When many vertices make one, every edge is *swept*; when few do,
their own edges are *walked*. A *letter* is a message with an address of its own. With a combiner, a rank first folds
all that it has for one vertex into a *partial*.
"""
