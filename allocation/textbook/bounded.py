"""Chapter 12: shares that stay between 0 and 1."""
