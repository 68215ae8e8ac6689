"""One module for each command, with a function `command`, imported only when it is run."""
