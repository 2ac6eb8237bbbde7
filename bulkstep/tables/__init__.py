"""Tables whose rows are spread over the ranks: moving, sorting and counting them, and joining them to vertices.

Each rank holds an Arrow table with the same schema, and the whole table is those in rank order. Every function that
takes a `Comm` or a `Directory` is collective.
"""
