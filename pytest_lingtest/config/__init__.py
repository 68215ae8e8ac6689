"""Settings: each is declared once, and only this package reads the environment."""
