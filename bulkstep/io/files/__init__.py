"""From the paths and URLs that the user typed to files that can be opened, wherever and however they are stored."""
