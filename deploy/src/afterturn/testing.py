"""Helpers for testing programs that use afterturn."""
