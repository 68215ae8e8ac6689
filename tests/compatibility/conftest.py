collect_ignore = ["snapshots-v1"]  # a sample to open, and no test of ours
