"""Order statistics and histograms."""

__all__: list[str] = []
