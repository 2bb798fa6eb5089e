"""Writes a map as text, or for a virtual tabletop."""
