"""Publishing and reading, as hooks and programs do it."""
