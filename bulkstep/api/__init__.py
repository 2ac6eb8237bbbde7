"""What the library's users call. `bulkstep/__init__.py` exports these names."""
