// One function parses the arguments of every op, from the op's own table.

#include <deque>
#include <string>

#include "bindings/tracing.h"
#include "ops/dispatch.h"
#include "ops/table.h"

namespace sampan::python {
namespace {

[[noreturn]] void refuse(const Param& param, const char* expected, nb::handle given) {
  fail(param.is_tensor() ? ErrorKind::InvalidArgument : ErrorKind::InvalidType, "argument '{}' must be {}, but got {}",
       param.name, expected,
       try_tensor(given) != nullptr
           ? fmt::format("a {} Tensor of shape {}", try_tensor(given)->dtype(), try_tensor(given)->shape())
           : nb::str(call_python(nb::module_::import_("sampan._errors").attr("describe"), nb::make_tuple(given)))
                 .c_str());
}

template <class T>
T checked(std::optional<T> value, const Param& param, const char* expected, nb::handle given) {
  if (!value) refuse(param, expected, given);
  return *std::move(value);
}

const Tensor& parse_tensor(const Param& param, nb::handle given) {
  const Tensor* tensor = try_tensor(given);
  if (tensor == nullptr) refuse(param, param.kind == Kind::TensorList ? "a list of Tensors" : "a Tensor", given);
  return *tensor;
}

Attr parse_attr(const Param& param, nb::handle given) {
  switch (param.kind) {
    case Kind::Bool: return !given.is_none() && checked(try_scalar(given), param, "a bool", given).as<bool>();
    case Kind::Int: return checked(try_int(given), param, "an integer", given);
    case Kind::Ints: return checked(try_ints(given), param, "a list of integers", given);
    case Kind::Float: {
      const Scalar number = checked(try_scalar(given), param, "a number", given);
      if (kComplex.has(number.dtype())) refuse(param, "a real number", given);
      return number.as<double>();
    }
    case Kind::Scalar: return checked(try_scalar(given), param, "a number", given);
    case Kind::DType: return to_dtype(given);
    default:
      if (!nb::isinstance<nb::str>(given)) refuse(param, "a string", given);
      return std::string(nb::str(given).c_str());
  }
}

void parse(const Op& op, std::span<PyObject* const> given, Args& args, TracedCall* traced = nullptr) {
  require(given.size() == op.params.size(), "takes {} arguments, but got {}", op.params.size(), given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    const Param& param = op.params[i];
    const nb::handle value = given[i];
    if (!param.is_tensor()) {
      if (traced == nullptr) {
        args.attrs.push_back(parse_attr(param, value));
      } else if (!traced->add_attr(param, value)) {
        // Reading an array makes a tensor, which is no part of the graph.
        const Intercepting nothing;
        args.attrs.push_back(parse_attr(param, value));
      }
    } else if (param.kind == Kind::TensorList) {
      if (!PyList_Check(value.ptr()) && !PyTuple_Check(value.ptr())) refuse(param, "a list of Tensors", value);
      for (const nb::handle item : value) args.inputs.push_back(parse_tensor(param, item));
    } else {
      args.inputs.push_back(param.kind == Kind::OptionalTensor && value.is_none() ? Tensor()
                                                                                  : parse_tensor(param, value));
    }
  }
}

Tensors run(const Op& op, std::span<PyObject* const> given, bool in_place) {
  if (graph::Tracer* owner = tracer()) return parse_traced(*owner, op, given).record(op, in_place);
  Args args;
  naming_errors(op.name, [&] { parse(op, given, args); });
  if (!in_place) return call(op, args);
  call_in_place(op, args);
  return {};
}

const Op& op_of(PyObject* self) { return *table::kOps[PyLong_AsSize_t(self)]; }

PyObject* call_op(PyObject* self, PyObject* const* given, Py_ssize_t count) {
  return guarded([&]() -> nb::object {
    const Op& op = op_of(self);
    Tensors results = run(op, {given, given + count}, false);
    if (op.result == Result::None) return nb::none();
    if (op.result == Result::List) return wrap_list(results);
    if (op.result == Result::Tuple) return nb::tuple(wrap_list(results));
    // Two Python objects must not share one tensor's flags.
    const Tensor* first = op.is_primitive() ? nullptr : try_tensor(given[0]);
    return first != nullptr && first->is(results[0]) ? nb::borrow(given[0]) : wrap(std::move(results[0]));
  });
}

PyObject* call_op_in_place(PyObject* self, PyObject* const* given, Py_ssize_t count) {
  return guarded([&] {
    run(op_of(self), {given, given + count}, true);
    return nb::borrow(given[0]);
  });
}

void define(nb::module_& module, std::string name, size_t op,
            PyObject* (*function)(PyObject*, PyObject* const*, Py_ssize_t)) {
  struct Definition {
    std::string name;
    PyMethodDef method;
  };
  static std::deque<Definition> definitions;
  Definition& definition = definitions.emplace_back(Definition{std::move(name)});
  definition.method = {definition.name.c_str(), reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)),
                       METH_FASTCALL};
  module.attr(definition.name.c_str()) = nb::steal(PyCFunction_New(&definition.method, nb::int_(op).ptr()));
}

}  // namespace

TracedCall parse_traced(graph::Tracer& owner, const Op& op, std::span<PyObject* const> given) {
  TracedCall call{owner};
  naming_errors(op.name, [&] { parse(op, given, call.args, &call); });
  return call;
}

void bind_ops(nb::module_& module) {
  nb::module_ ops = module.def_submodule("ops");
  for (size_t i = 0; i < table::kOps.size(); ++i) {
    const Op& op = *table::kOps[i];
    define(ops, op.name, i, call_op);
    if (op.has(kInPlace)) define(ops, std::string(op.name) + "_", i, call_op_in_place);
  }
  for (const Op* op : {&graph::builtin::write, &graph::builtin::overwrite, &graph::builtin::replace}) {
    module.def(op->name, [op](const Tensor& target, const Tensor& value) { change(*op, {target, value}); });
  }
}

}  // namespace sampan::python
