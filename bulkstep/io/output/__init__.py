"""Tables to files. Output appears whole or not at all, and a failure to write is raised on every rank."""

from bulkstep.io.output.tables import check_destination, write_table

__all__ = ["check_destination", "write_table"]
