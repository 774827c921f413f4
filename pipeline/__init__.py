"""The library: everything afterturn does, short of running as a process."""
