"""The evolve stage: learn skills from recorded runs, test them before publishing, and roll back harmful ones."""
