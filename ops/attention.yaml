# Attention over tensors of shape [..., length, width], a block of queries at a time, so that no whole matrix of scores
# is ever stored.

- op: attention(Tensor q, Tensor k, Tensor v, Tensor? mask, float factor, bool causal)
  doc: Return `softmax(q @ k.T * factor + mask) @ v`. If `causal`, query i sees only the keys up to i.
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
