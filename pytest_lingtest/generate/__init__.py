"""From a spec to cases, with no model and no network."""
