"""The change feed: what each commit did to memories and skills, in order, with a cursor."""
