"""Valid values for an operation's request, and their serialisation."""
