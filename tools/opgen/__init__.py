"""Turns the declarations in ops/*.yaml into tables and thin wrappers."""
