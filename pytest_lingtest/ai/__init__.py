"""Model calls, and the checks that their output must pass."""
