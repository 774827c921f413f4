"""A store: Markdown memories, source traces, the journal, and the index derived from them."""
