"""Authentication: which credentials a request carries, and how tokens are fetched."""
