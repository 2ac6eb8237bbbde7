"""What the library's users call. `public.py` exports these names."""
