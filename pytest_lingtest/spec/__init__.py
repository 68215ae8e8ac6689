"""Every OpenAPI dialect, loaded into one model that can validate values."""
