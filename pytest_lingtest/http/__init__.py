"""Connections to real servers, and the bounds on which hosts they may reach."""
