// What libFuzzer runs. FUZZ_READER names the reader: json, pdmodel or pdiparams. Any input may be refused with an
// Error; all else is a fault.

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "formats/builder.h"
#include "formats/folding.h"
#include "formats/parameters.h"
#include "graph/specialization.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

constexpr int64_t kMaxElements = 1 << 12;

Tensor example_of(const Port& port) {
  auto [shape, dtype] = port.type.spec;
  std::ranges::replace(shape, kUnknown, 4);
  require(product(shape) <= kMaxElements, "it would take too long");
  return full(shape, 1, dtype);
}

/// As far as a predictor goes before its first kernel, which takes in the code of each op.
void load_and_plan(const Program& program) {
  graph::Graph graph = build_graph(program, false);
  Tensors all;
  Tensors known(program.inputs.size());
  for (const Port& port : program.inputs) all.push_back(example_of(port));
  for (const Port& port : program.parameters) known.push_back(example_of(port));
  all.append(known.begin() + all.size(), known.end());
  fold(graph, known);
  Tensors used;
  for (const size_t position : remove_dead_code(graph)) used.push_back(all[position]);
  verify(graph);
  count_plannable(graph, used);
}

/// The records are read one by one, as each of a few declarations, so that the fuzzer gets past that check.
void read_records(std::string_view bytes) {
  for (const Spec& spec : {Spec{{kUnknown}}, Spec{Shape(2, kUnknown), DType::Bool}, Spec{Shape(4, kUnknown)}, Spec{}}) {
    const Port port{"weight", {spec}};
    std::istringstream stream{std::string(bytes)};
    try {
      read_parameters(stream, bytes.size(), std::vector(bytes.size() % 3 + 1, port));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

}  // namespace
}  // namespace sampan::formats

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  using namespace sampan::formats;
  static const std::string_view reader = std::getenv("FUZZ_READER");
  if (reader == "pdiparams") read_records({data, size});
  if (reader == "json") load_and_plan(read_json_program({data, size}));
  if (reader == "pdmodel") load_and_plan(read_protobuf_program({data, size}));
  return 0;
} catch (const sampan::Error&) {
  return 0;
}
