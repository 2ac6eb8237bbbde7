"""Text files: from bytes to blocks of whole rows, and from rows to fields."""
