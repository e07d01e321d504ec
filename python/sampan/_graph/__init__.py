"""Graphs: tracing, control flow, and the Python state around them."""
