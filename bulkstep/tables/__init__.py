"""Tables whose rows are spread over the ranks: moving them, sorting them, and joining them to a graph's vertices.

Each rank holds an Arrow table with the same schema, and the whole table is those in rank order. Every function that
takes a `Comm` or a `Directory` is collective.
"""
