"""What stands round every public function: checks of its arguments, progress, and the way to the workers."""
