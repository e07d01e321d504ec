// Models and predictors, with no Python in the process. `make sanitize-threads` runs these under ThreadSanitizer.

#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "sampan.h"

namespace sampan {
namespace {

/// Any model of images whose sides are multiples of 32 will do.
Model open_model() {
  const char* other = std::getenv("SAMPAN_TEST_MODEL");
  return Model::open(other != nullptr ? other : "tests/data/models/segmenter");
}

Tensor image(int64_t n) { return gaussian({1 + n % 2, 3, 32 * (1 + n % 3), 32 * (1 + n % 5)}, DType::Float32, 0, 1); }

TEST(Predictor, AgreesWithTheUnfoldedModel) {
  Model model = open_model();
  const std::array inputs = {image(1)};
  const Tensor expected = model(inputs, model.parameters(), false)[0];
  EXPECT_LT(max(abs(Predictor(model).run(inputs)[0] - expected)).item().as<double>(), 1e-5);
}

TEST(Predictor, EachOfEightClonesGetsItsOwnAnswers) {
  constexpr int64_t kThreads = 8;
  constexpr int64_t kRuns = 5;
  std::vector<Tensor> images;
  std::vector<std::vector<float>> expected;
  Predictor alone(open_model());
  for (int64_t n = 0; n < kThreads * kRuns; ++n) {
    images.push_back(image(n));
    expected.push_back(to_vector<float>(alone.run({&images.back(), 1})[0]));
  }

  // This one has packed nothing yet, so the threads race to.
  const Predictor first(open_model());
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int64_t thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      const auto own = first.clone();
      for (int64_t n = thread; n < kThreads * kRuns; n += kThreads) {
        EXPECT_EQ(to_vector<float>(own->run({&images[n], 1})[0]), expected[n]);
      }
    });
  }
}

TEST(Predictor, LeavesSubnormalNumbersToOtherCode) {
  Predictor(open_model()).run(std::array{image(14)});
  const Tensor tiny = full({1 << 20}, 1e-39, DType::Float32);
  EXPECT_GT(min(tiny + tiny).item().as<double>(), 0);
}

TEST(Api, CopiesElementsInRowMajorOrder) {
  const Tensor x = to_tensor(std::array{1.F, 2.F, 3.F, 4.F}, {1, 2, -1});
  const Tensor identity = to_tensor(std::array{1.F, 0.F, 0.F, 1.F}, {2, 2, 1});
  EXPECT_EQ(to_vector<int64_t>(conv(x, identity, {}, {1}, {0, 0}, {1})), std::vector<int64_t>({1, 2, 3, 4}));
}

}  // namespace
}  // namespace sampan
