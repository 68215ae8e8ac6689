"""Each command is a function `NAME_command`. Its module is imported only when it is run."""
