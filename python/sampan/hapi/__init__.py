"""The high-level API: a ready-made training loop, and reports on a network."""

from sampan.hapi.dynamic_flops import flops
from sampan.hapi.model import Model
from sampan.hapi.model_summary import summary

__all__ = ["Model", "flops", "summary"]
