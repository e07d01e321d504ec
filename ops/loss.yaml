# Losses that add up every alignment of two sequences. Each finds its derivative on the way, and has no second one.

- op: >-
    ctc_loss(Tensor log_probs, Tensor labels, Tensor input_lengths, Tensor label_lengths, int blank, bool per_step)
    -> loss, derivative
  doc: Return the CTC loss of `[time, batch, classes]`, or 0 if time is too short. `per_step` divides its derivative by the time.
  dtypes: [float]
  traits: [dense, widen, auxiliary_results, cpu_only]
  grad:
    log_probs: first_order_grad(unsqueeze(grad, {1}), derivative)

- op: >-
    rnnt_loss(Tensor log_probs, Tensor labels, Tensor input_lengths, Tensor label_lengths, int blank, float fastemit)
    -> loss, derivative
  doc: Return the transducer loss of `[batch, time, labels + 1, classes]`. Its derivative by a label grows by the share `fastemit`.
  dtypes: [float]
  traits: [dense, widen, auxiliary_results, cpu_only]
  grad:
    log_probs: first_order_grad(unsqueeze(grad, {1, 2, 3}), derivative)
