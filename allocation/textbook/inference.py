"""Chapter 13: tests in small samples."""
