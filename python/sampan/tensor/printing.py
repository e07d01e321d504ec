"""How tensors print."""

__all__: list[str] = []
