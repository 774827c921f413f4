"""A store's skills on disk: their packages, their versions, and their copies in hosts' folders."""
