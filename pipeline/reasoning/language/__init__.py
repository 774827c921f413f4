"""What afterturn knows about English and Chinese."""
