#include <nanobind/stl/function.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <exception>
#include <utility>
#include <vector>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "bindings/bindings.h"
#include "ops/recorder.h"

namespace sampan::python {
namespace {

using autograd::Node;
using autograd::SavedTensor;

/// A call of a PyLayer. `backward(saved, grads)` returns one gradient for each input.
class FunctionNode final : public Node {
 public:
  FunctionNode(std::string name, TensorSpan inputs, nb::object backward)
      : Node(autograd::edges_of(inputs)), name_(std::move(name)), backward_(std::move(backward)) {}

  std::string_view name() const override { return name_; }
  PyObject* function() const { return backward_.ptr(); }

  /// Keeps `tensor` with its history, which is this node if it is one of `results`.
  void save(const Tensor& tensor, TensorSpan results) {
    const auto result = std::ranges::find_if(results, [&](const Tensor& other) { return other.is(tensor); });
    const Edge edge =
        result == results.end() ? autograd::edge_of(tensor) : Edge{nullptr, size_t(result - results.begin())};
    saved_.push_back({tensor ? SavedTensor(tensor) : SavedTensor(), edge, result != results.end()});
  }

  Tensors backward(Tensors& grads, std::span<const bool> /*wanted*/) override {
    Tensors saved;
    for (const Saved& item : saved_) {
      // With their history in every pass: code that recomputes a step reads their flags.
      const GradMode recorded(true);
      saved.push_back(
          item.tensor.unpack(*this, item.is_result ? Edge{shared_from_this(), item.edge.output} : item.edge));
    }
    Tensors results = to_tensors(call_python(backward_, nb::make_tuple(wrap_list(saved), wrap_list(grads))));
    results.resize(inputs().size());
    return results;
  }

  void release() override {
    for (Saved& item : saved_) item.tensor.release();
  }

 private:
  struct Saved {
    SavedTensor tensor;
    Edge edge;
    bool is_result;
  };

  std::string name_;
  nb::object backward_;
  std::vector<Saved> saved_;
};

/// Returns `results` anew, as outputs of a node: a context that holds the originals then forms no cycle.
nb::list record_function(std::string name, nb::handle inputs, nb::handle results, nb::handle saved,
                         nb::object backward) {
  const Tensors originals = to_tensors(results);
  const auto node = std::make_shared<FunctionNode>(std::move(name), to_tensors(inputs), std::move(backward));
  for (const Tensor& tensor : to_tensors(saved)) node->save(tensor, originals);
  Tensors outputs;
  for (const Tensor& result : originals) {
    outputs.push_back(result.detach());
    node->produce(outputs.back());
  }
  return wrap_list(outputs);
}

struct PythonHook {
  nb::callable function;
  Tensor operator()(const Tensor& grad) const {
    return to_tensors(nb::make_tuple(call_python(function, nb::make_tuple(wrap(grad)))))[0];
  }
};

void set_saved_tensor_hooks(const nb::object& pack, const nb::object& unpack) {
  // A bare pointer: a thread that ends has no lock under which to free Python's objects.
  thread_local const autograd::Keeper* keeper = nullptr;
  const std::unique_ptr<const autograd::Keeper> previous(std::exchange(keeper, nullptr));
  if (!pack.is_none()) {
    keeper = new autograd::Keeper([pack, unpack](const Tensor& tensor) {
      return [unpack, packed = call_python(pack, nb::make_tuple(wrap(tensor)))] {
        return to_tensors(nb::make_tuple(call_python(unpack, nb::make_tuple(packed))))[0];
      };
    });
  }
  autograd::set_keeper(keeper);
}

/// What to call when this thread's outermost backward pass ends, while there is one.
thread_local nb::list* backward_callbacks = nullptr;

void run_backward(nb::handle roots, nb::handle seeds, bool retain_graph) {
  const auto run = [&] { autograd::backward(to_tensors(roots), to_tensors(seeds), {.retain_graph = retain_graph}); };
  if (backward_callbacks != nullptr) return run();
  nb::list callbacks;
  std::exception_ptr failure;
  backward_callbacks = &callbacks;
  try {
    run();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  backward_callbacks = nullptr;
  for (const nb::handle callback : callbacks) call_python(callback, nb::make_tuple(!failure));
  if (failure) std::rethrow_exception(failure);
}

traverseproc traverse_attributes = nullptr;

/// Shows the garbage collector the Python functions that only this tensor keeps alive, as they may refer back to it.
int traverse(PyObject* self, visitproc visit, void* arg) {
  const Tensor* x = try_tensor(self);
  if (x != nullptr && x->history().edge.node.use_count() == 1 && x->is_only_handle()) {
    Node* node = x->history().edge.node.get();
    if (const auto* layer = dynamic_cast<const FunctionNode*>(node)) Py_VISIT(layer->function());
    for (const Node::Output& output : node->outputs()) {
      if (output.observers.use_count() != 1) continue;
      for (const auto& [id, hook] : output.observers->hooks) {
        if (const auto* own = hook.target<PythonHook>()) Py_VISIT(own->function.ptr());
      }
    }
  }
  return traverse_attributes(self, visit, arg);
}

}  // namespace

void bind_autograd(nb::module_& module) {
  traverse_attributes = std::exchange(reinterpret_cast<PyTypeObject*>(nb::type<Tensor>().ptr())->tp_traverse, traverse);
  module.def("is_grad_enabled", grad_enabled);
  module.def("set_grad_enabled", set_grad_enabled);
  module.def("add_hook",
             [](const Tensor& x, const nb::callable& hook) { return autograd::add_hook(x, PythonHook{hook}); });
  module.def("set_saved_tensor_hooks", set_saved_tensor_hooks, nb::arg().none(), nb::arg().none());
  module.def("record_function", record_function);
  module.def("node_name",
             [](const Tensor& x) { return autograd::is_leaf(x) ? "" : std::string(x.history().edge.node->name()); });
  module.def("backward", run_backward);
  module.def("after_backward", [](const nb::callable& callback) {
    require(backward_callbacks != nullptr, "no backward pass is running");
    backward_callbacks->append(callback);
  });
  module.def("grad", [](nb::handle roots, nb::handle seeds, nb::handle inputs, nb::handle constants, bool retain_graph,
                        bool create_graph) {
    const Tensors held = to_tensors(constants);
    return wrap_list(
        autograd::grad(to_tensors(roots), to_tensors(seeds), to_tensors(inputs), {retain_graph, create_graph, held}));
  });
}

}  // namespace sampan::python
