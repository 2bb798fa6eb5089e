"""The live board: one set of answers, for the page and for the notebook's widget."""
