"""What recall does only when asked: further rounds of search, and a written answer."""
