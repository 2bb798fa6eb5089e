"""The map model, and a reader for each format."""
