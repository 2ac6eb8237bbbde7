"""What stands round every public function: checks of its arguments, and the way to the workers."""
