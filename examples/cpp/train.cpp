// Trains a small network to tell whether two numbers have the same sign, which no linear model can.

#include <sampan/sampan.h>

using sampan::DType, sampan::Tensor;

int main() {
  sampan::random::seed(0);
  const auto parameter = [](const sampan::Shape& shape) {
    Tensor x = sampan::gaussian(shape, DType::Float32, 0, 0.5);
    sampan::autograd::set_requires_grad(x, true);
    return x;
  };
  const std::array weights = {parameter({2, 16}), parameter({16}), parameter({16, 2}), parameter({2})};
  const auto network = [&](const Tensor& x) {
    return linear(relu(linear(x, weights[0], weights[1])), weights[2], weights[3]);
  };
  const auto draw = [](int64_t count) {
    const Tensor points = sampan::gaussian({count, 2}, DType::Float32, 0, 1);
    return std::pair(points, cast(prod(points, {1}) > 0, DType::Int64));
  };

  for (int step = 1; step <= 1000; ++step) {
    const auto [points, labels] = draw(64);
    const Tensor loss = mean(softmax_cross_entropy(network(points), labels));
    sampan::autograd::backward(std::array{loss}, std::array{Tensor()});
    for (const Tensor& weight : weights) {
      sgd_(weight, sampan::autograd::grad_of(weight), 0.2);
      sampan::autograd::clear_grad(weight, true);
    }
    if (step % 250 == 0) fmt::print("step {}: loss {:.3f}\n", step, loss.item().as<double>());
  }

  const sampan::GradMode no_grad(false);
  const auto [points, labels] = draw(1000);
  const auto accuracy = mean(cast(equal(argmax(network(points), 1), labels), DType::Float32)).item().as<double>();
  fmt::print("accuracy: {:.1f}%\n", 100 * accuracy);
  return accuracy > 0.95 ? 0 : 1;
}
