# Attention over tensors of shape [..., length, heads, width], which is how projections leave and take them. A mask
# broadcasts to [..., heads, queries, keys]. It goes a block of queries at a time, and stores no whole matrix of scores.

- op: attention(Tensor q, Tensor k, Tensor v, Tensor? mask, float factor, bool causal)
  doc: Return `softmax(q @ k.T * factor + mask) @ v` for each head. If `causal`, query i sees only the keys up to i.
  dtypes: [float]
  traits: [widen]
  grad:
    q, k, v: attention_grad(grad, q, k, v, mask, factor, causal)
    mask: attention_scores_grad(grad, attention_weights(q, k, mask, factor, causal), v)

- op: >-
    attention_grad(Tensor upstream, Tensor q, Tensor k, Tensor v, Tensor? mask, float factor, bool causal)
    -> q_grad, k_grad, v_grad
  doc: The gradients of `attention`.
  dtypes: [float]
  traits: [widen]
  fuses: unfused_attention_grad(upstream, q, k, v, mask, factor, causal)
