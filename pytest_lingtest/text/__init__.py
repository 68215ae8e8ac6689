"""Text and the files that hold it: decoding, JSON, records, name forms and shared wording."""
