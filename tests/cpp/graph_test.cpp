// Graphs, with no Python in the process.

#include <gtest/gtest.h>

#include <array>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "graph/capture.h"
#include "graph/function.h"
#include "graph/tracer.h"
#include "ops/dispatch.h"
#include "ops/operators.h"

namespace sampan::graph {
namespace {

const Spec kVector = {{kUnknown}, DType::Float32};

Tensor count_to(int64_t n) { return arange(1, n + 1, 1, DType::Float32); }
double total(const Tensor& x) { return sum(x).item().as<double>(); }

template <class Body>
Graph trace(const Body& body) {
  Tracer tracer(false, [] { return Origin(); });
  const Intercepting tracing({.interceptor = &tracer});
  Graph graph = tracer.graph(std::array{body(tracer, tracer.input(kVector, true, true))});
  remove_dead_code(graph);
  return graph;
}

Graph squares() {
  return trace([](Tracer& /*tracer*/, const Tensor& x) {
    exp(x);
    return sum(x * x);
  });
}

/// Doubles its input until the sum reaches 100.
Graph doubling() {
  return trace([](Tracer& tracer, const Tensor& x) {
    const std::array types = {Type{kVector}};
    const Tensor goes_on = sum(x) < 100;
    const Tracer::BlockId body = tracer.add_block();
    tracer.enter(body);
    const Tensor doubled = tracer.add_params(types, std::array{x})[0] * 2;
    tracer.set_results(std::array{sum(doubled) < 100, doubled});
    tracer.leave();
    return tracer.add_control(Node::Kind::While, std::array{goes_on, x}, std::array{body}, types)[0];
  });
}

template <class Body>
std::string planned(const Body& body) {
  Capture capture;
  const DryRun dry(capture);
  const Tensor x = Tensor::symbolic({{4}, DType::Float32});
  capture.add_input(x);
  return to_string(capture.finish(std::array{body(x)}));
}

TEST(Graph, PrintsWithoutItsDeadCode) {
  EXPECT_EQ(to_string(squares()),
            "graph(%0: float32[?]) {\n"
            "  %1: float32[?] = multiply(%0, %0)\n"
            "  %2: float32[] = sum(%1, axes=[], keepdim=false)\n"
            "  return %2\n"
            "}");
}

TEST(Graph, KeepsOnlyItsLatestPlans) {
  Function function(squares());
  for (int64_t n = 1; n <= 50; ++n) {
    const int64_t expected = n * (n + 1) * (2 * n + 1) / 6;
    EXPECT_EQ(total(function(std::array{count_to(n)})[0]), expected);
  }
  EXPECT_EQ(function.plans().size(), 32);
  EXPECT_THROW(function(std::array{zeros({2, 2}, DType::Float32)}), Stale);
}

TEST(Graph, ALoopHasAGradient) {
  Function function(doubling());
  const Tensor x = count_to(3);
  autograd::set_requires_grad(x, true);
  const Tensors results = function(std::array{x});
  autograd::backward(results, std::array{Tensor()});
  EXPECT_EQ(total(results[0]), 6 * 32);
  EXPECT_EQ(total(autograd::grad_of(x)), 3 * 32);
}

TEST(Graph, TheVerifierRefusesWhatIsMalformed) {
  const auto refuses = [](auto spoil) {
    Graph graph = doubling();
    verify(graph);
    spoil(graph, graph.body.nodes.back());
    EXPECT_THROW(verify(graph), Error);
  };
  refuses([](Graph& graph, Node& loop) { graph.body.results[0] = loop.blocks[0].params[0]; });
  refuses([](Graph& graph, Node& /*loop*/) { std::swap(graph.body.nodes.front(), graph.body.nodes.back()); });
  refuses([](Graph& graph, Node& loop) { loop.outputs[0] = graph.body.params[0]; });
  refuses([](Graph& graph, Node& /*loop*/) { graph.body.nodes[0].attrs.pop_back(); });
  refuses([](Graph& /*graph*/, Node& loop) { loop.blocks[0].results.pop_back(); });
  refuses([](Graph& /*graph*/, Node& loop) { loop.inputs[0] = 1000; });
}

TEST(Plan, FoldsConstantsDropsRepeatsAndJoinsAChain) {
  const auto body = [](const Tensor& x) {
    const Tensor first = tanh(assign(x));
    const Tensor product = first * tanh(x);
    return product + exp(count_to(4));
  };
  EXPECT_EQ(planned(body),
            "t7: float32[4] = fused_chain(x0: float32[4], c6: float32[4], "
            "\"tanh\", [3, 1], \"multiply\", [3, 3, 3], \"add\", [0, 3, 2])\n"
            "return t7: float32[4]\n");
}

TEST(Plan, OverwritesAnInputThatDies) {
  EXPECT_EQ(planned([](const Tensor& x) { return tanh(cumsum(x, 0)); }),
            "t1: float32[4] = cumsum(x0: float32[4], 0)\n"
            "t1: float32[4] = tanh(t1: float32[4])\n"
            "return t1: float32[4]\n");
}

TEST(Plan, MakesAnewWhatIsWritten) {
  const auto body = [](const Tensor& x) {
    Tensor buffer = zeros({4}, DType::Float32);
    write(slice(buffer, 0, 1, 3), slice(x, 0, 0, 4, 2));
    return buffer;
  };
  EXPECT_EQ(planned(body),
            "t1: float32[4] = full([4], 0, float32)\n"
            "copy_(t1: float32[2] at 1, x0: float32[2] by [2])\n"
            "return t1: float32[4]\n");
}

}  // namespace
}  // namespace sampan::graph
