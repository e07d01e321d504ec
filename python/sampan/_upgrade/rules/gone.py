"""Single ops that have no counterpart."""

REPORTS = {
    "layers.py_func": (
        "Paddle 3.3's static graphs cannot call Python",
        "write the function with Paddle's ops, or fetch its inputs and feed its results; dynamic code can use PyLayer",
    ),
    "layers.hash": ("Paddle 3.3 has no hashing op", "hash the ids in the reader, with xxhash for the same values"),
    "layers.similarity_focus": (
        "Paddle 3.3 has no such op",
        "fetch the input, compute the mask with NumPy, and feed it",
    ),
    "layers.merge_selected_rows layers.get_tensor_from_selected_rows": (
        "sparse gradients can no longer be handled as variables",
        "make the embedding with sparse=False, and use its gradient as it is",
    ),
    "layers.continuous_value_model": (
        "its gradient was no derivative, but carried counts to a parameter server",
        "x[:, 2:] drops the counts; to keep them, use log1p(shows) and log1p(clicks) - log1p(shows)",
    ),
    "layers.sampled_softmax_with_cross_entropy": (
        "Paddle 3.3 has no op that samples logits",
        "F.cross_entropy(logits, label, reduction='none') gives the exact loss that it estimated",
    ),
}
