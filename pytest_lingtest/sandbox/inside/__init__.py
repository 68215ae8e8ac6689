"""The two programs that run inside a sandbox. The host sends their text, so they import nothing of ours."""
