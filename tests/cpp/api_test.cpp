// The C++ API, with no Python in the process.

#include <gtest/gtest.h>

#include <array>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "core/random.h"
#include "ops/operators.h"
#include "ops/rules.h"

namespace sampan {
namespace {

Tensor symbolic(const Shape& shape) { return Tensor::placeholder(shape, DType::Float32); }

TEST(Api, FitsALinearModel) {
  random::seed(0);
  const Tensor x = gaussian({64, 3}, DType::Float32, 0, 1);
  const Tensor truth = reshape(arange(1, 4, 1, DType::Float32), {3, 1});
  const Tensor weight = zeros({3, 1}, DType::Float32);
  autograd::set_requires_grad(weight, true);
  for (int step = 0; step < 200; ++step) {
    const Tensor loss = mean(square(matmul(x, weight) - matmul(x, truth)));
    autograd::backward(std::array{loss}, std::array{Tensor()});
    sgd_(weight, autograd::grad_of(weight), 0.1);
    autograd::clear_grad(weight, true);
  }
  EXPECT_LT(max(abs(weight - truth)).item().as<double>(), 1e-4);
}

TEST(Api, ErrorsNameTheOp) {
  try {
    reshape(zeros({2, 3}, DType::Int32), {4});
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "(InvalidArgument) reshape: the 6 elements of shape [2, 3] do not fill shape [4]");
  }
}

TEST(Rules, AcceptUnknownLengths) {
  bool no = false;
  int64_t axis = -1;
  Ints axes = {0};
  Ints sections = {2, -1};
  EXPECT_EQ(rules::matmul(symbolic({kUnknown, 5, kUnknown}), symbolic({3, 4}), no, no).shape, Shape({kUnknown, 5, 4}));
  EXPECT_EQ(rules::reduction(symbolic({kUnknown, 3}), axes, true).shape, Shape({1, 3}));
  EXPECT_EQ(rules::concat(std::array{symbolic({kUnknown, 2}), symbolic({4, 3})}, axis).shape, Shape({kUnknown, 5}));
  EXPECT_EQ(rules::split(symbolic({3, kUnknown}), sections, axis)[1].shape, Shape({3, kUnknown}));
  EXPECT_THROW(rules::matmul(symbolic({kUnknown, 2}), symbolic({3, 4}), no, no), Error);
}

}  // namespace
}  // namespace sampan
