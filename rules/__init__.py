"""Rulesets, and the rulings that they make from the geometry."""
