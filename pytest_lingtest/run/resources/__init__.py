"""Makes the resources that steps need, shares them where that is safe, and removes them."""
