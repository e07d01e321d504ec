"""What a tensor is: its shape, rank and kind of dtype."""

__all__: list[str] = []
