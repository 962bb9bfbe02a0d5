"""Chapters 11 and 15: errors and shares that persist."""
