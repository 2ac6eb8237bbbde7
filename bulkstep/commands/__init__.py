"""One thin module for each group of commands. They parse, call and print, and import what is heavy only when run."""
