"""The data models that stages, stores and clients exchange. No I/O happens here."""
