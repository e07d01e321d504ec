"""The layers, by family. `sampan.nn` exports them."""
