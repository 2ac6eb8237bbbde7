"""Checkpoints: a run between two supersteps, on disk, by vertex id. The format is in docs/checkpoints.md.

A checkpoint holds a superstep whose messages have been delivered but whose master has yet to speak. Resuming asks the
master again, and so a run that it halted after 10 iterations can go on to 20.
"""
