"""Cases as plain pytest modules, which need nothing of ours."""
