"""Recognises secrets, and keeps them out of every output."""
