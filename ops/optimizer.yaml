# Parameter updates, each in one pass. Every one starts from `gradient * grad_scale + param * l2`, which covers
# clipping by norm and L2 regularization.

- op: sgd_(Tensor! param, Tensor gradient, float rate, float grad_scale=1, float l2=0) -> void
  doc: Take a step of gradient descent.
  dtypes: [float]
  traits: [dense, widen]
  rule: update(param, {gradient})

- op: >-
    momentum_(Tensor! param, Tensor gradient, Tensor! velocity, float rate, float momentum, bool nesterov,
    float grad_scale=1, float l2=0) -> void
  doc: Take a step of gradient descent with momentum.
  dtypes: [float]
  traits: [dense, widen]
  rule: update(param, {gradient, velocity})

- op: >-
    adam_(Tensor! param, Tensor gradient, Tensor! moment1, Tensor! moment2, Tensor!? moment2_max, Tensor! beta1_pow,
    Tensor! beta2_pow, float rate, float beta1, float beta2, float epsilon, float decay, float grad_scale=1,
    float l2=0) -> void
  doc: Take a step of Adam, after shrinking `param` by `rate * decay` as AdamW does. `moment2_max` selects AMSGrad.
  dtypes: [float]
  traits: [dense, widen]
  rule: update(param, {gradient, moment1, moment2, moment2_max}, {beta1_pow, beta2_pow})
