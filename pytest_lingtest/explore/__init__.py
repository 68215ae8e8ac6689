"""Hunt for faults by varying working cases, and reduce each to a small case that shows it."""
