"""What changed between two specs, judged from the side of a client that was written for the old one."""
