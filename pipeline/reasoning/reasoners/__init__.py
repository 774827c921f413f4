"""The two reasoners behind one protocol: a configured model, and built-in rules."""
