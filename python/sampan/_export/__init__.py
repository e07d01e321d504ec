"""Writes a graph as a Paddle 3 program.

`lowering` walks the graph, `memory` turns its writes into new values, `rules` say what each op becomes, and `program`
holds the result, which `files` writes.
"""
