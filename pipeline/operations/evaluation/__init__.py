"""`afterturn eval`: how well memory serves a user's own questions, with and without their model."""
