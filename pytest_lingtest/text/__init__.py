"""Text and files: decoding, JSON, records, the access policy, name forms and shared wording."""
