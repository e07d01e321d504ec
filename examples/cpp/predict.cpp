// Loads a Paddle model and runs it on ones: predict MODEL

#include <fmt/ranges.h>
#include <sampan/sampan.h>

#include <algorithm>

int main(int argc, char** argv) try {
  sampan::require(argc == 2, "give one model: its prefix, its program file or its folder");
  sampan::Predictor predictor(sampan::Model::open(argv[1]));

  sampan::Tensors inputs;
  for (const auto& input : predictor.inputs()) {
    auto [shape, dtype] = input.type.spec;
    std::ranges::replace(shape, sampan::kUnknown, 32);
    // Real data comes in by `sampan::to_tensor(elements, shape)`.
    inputs.push_back(sampan::full(shape, 1, dtype));
    fmt::print("input {}: {} {}\n", input.name, dtype, shape);
  }
  for (const sampan::Tensor& output : predictor.run(inputs)) {
    const std::vector<float> values = sampan::to_vector<float>(output);
    fmt::print("output: {} {}, starting {:.4f}\n", output.dtype(), output.shape(),
               fmt::join(std::span(values).first(std::min<size_t>(values.size(), 3)), " "));
  }
} catch (const sampan::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
