"""Check the responses that a project's own tests get against a spec."""
