"""The library. `public.py` exports its names.

Start with `graph.py`, `running.py` and `result.py`: a graph is read, a program runs on it, and a result comes back.
"""
