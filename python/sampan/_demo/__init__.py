"""A plain Paddle program, in a folder of its own so that running it as a file puts nothing else on `sys.path`."""
