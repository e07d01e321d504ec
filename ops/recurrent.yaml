# A recurrent cell (src/ops/cell.h) run along a whole sequence. `inputs` have been through the cell's input weight, and
# are [steps, batch, gates * width] if `axis` is 0, or [batch, steps, gates * width] if it is 1. Each step adds
# `h @ weight.T + bias` to them, where h is the first `width` columns of `state`. Where `running`, of shape
# [batch, steps], is false, a step gives its output but leaves the state alone.

- op: >-
    recur(Tensor inputs, Tensor weight, Tensor? bias, Tensor state, Tensor? running, str cell, int axis, bool reverse)
    -> outputs, last
  doc: Run the cell "lstm", "gru", "tanh" or "relu" along `axis`. Return the output of each step, and the last state.
  dtypes: [float]
  traits: [widen]
  fuses: differentiable_recur(inputs, weight, bias, state, running, cell, axis, reverse)

- op: >-
    recur_with_record(Tensor inputs, Tensor weight, Tensor? bias, Tensor state, Tensor? running, str cell, int axis,
    bool reverse) -> outputs, last, record
  doc: As `recur`, and also return the state before each step beside the activations of its gates.
  dtypes: [float]
  traits: [widen]
  grad:
    inputs, weight, bias, state: recur_grads(grads, record, weight, running, cell, axis, reverse)

- op: >-
    recur_grad(Tensor by_outputs, Tensor by_last, Tensor by_record, Tensor record, Tensor weight, Tensor? running,
    str cell, int axis, bool reverse) -> inputs_grad, products_grad, state_grad
  doc: The gradients of `recur_with_record`. That of each `h @ weight.T` has no columns where it equals the inputs'.
  dtypes: [float]
  traits: [widen]
  fuses: unfused_recur_grad(by_outputs, by_last, by_record, record, weight, running, cell, axis, reverse)
