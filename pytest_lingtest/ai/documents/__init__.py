"""Documents as numbered lines: how they are read, split and quoted."""
