"""Every OpenAPI dialect, loaded into one model that can judge a value."""
