#pragma once

#include <vector>

#include "bindings/bindings.h"
#include "graph/builtins.h"
#include "graph/tracer.h"
#include "ops/interception.h"

/// What the bindings do differently while a graph is being built.
namespace sampan::python {

/// This thread's, if any.
inline graph::Tracer* tracer() { return static_cast<graph::Tracer*>(interception().interceptor); }

/// Calls a function of sampan._graph.hooks.
nb::object call_hook(const char* name, const nb::tuple& arguments);

/// A tensor, or the one behind a number that is known only when the graph runs. Absent for anything else.
Tensor try_operand(nb::handle object);

/// One call's arguments, of which some numbers may be known only when the graph runs.
struct TracedCall {
  /// The number that `source` holds, for an item of the next attribute. If it is not yet known, 0 keeps its place.
  Scalar read(const Tensor& source, size_t item = 0, int64_t element = 0);
  /// Adds the next attribute and returns true, if `given` holds a tensor or such a number.
  bool add_attr(const Param& param, nb::handle given);
  Tensors record(const Op& op, bool in_place = false) { return owner.record(op, args, late, in_place); }

  graph::Tracer& owner;
  Args args;
  std::vector<graph::Late<Tensor>> late;
};

/// Reads the arguments of `op`, in ops.cpp.
TracedCall parse_traced(graph::Tracer& owner, const Op& op, std::span<PyObject* const> given);

/// Runs or records a builtin that changes the first of `inputs`. In static mode, a change to the flags or the memory
/// of a real tensor, such as freezing a parameter, is no part of the program.
void change(const Op& op, Tensors inputs, Attrs attrs = {});

/// Returns `x`, for a `use` that no graph can hold. While one is being built, that is refused unless it is harmless.
inline const Tensor& untraced(const Tensor& x, const char* use) {
  if (tracer() != nullptr) call_hook("check_use", nb::make_tuple(wrap(x), use));
  return x;
}

/// `x`, or what stands in for it.
inline const Tensor& seen(const Tensor& x) { return tracer() != nullptr ? tracer()->seen(x) : x; }

}  // namespace sampan::python
