"""What a request carries to say who sends it."""
