# Fourier transforms.

- op: fft(Tensor x, int axis, int n, int count, bool inverse, float factor)
  doc: Return `factor` times the `n`-point transform along `axis`. `x` is cut or padded to `n`, and the result to `count`.
  dtypes: [float32, float64, complex]
  traits: [dense, cpu_only]
  grad:
    x: fft(grad, axis, n, x.dim(axis), !inverse, factor)
