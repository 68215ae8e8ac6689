"""The module that pytest loads at start-up."""
