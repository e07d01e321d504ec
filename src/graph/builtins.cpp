#include "graph/builtins.h"

#include <algorithm>
#include <array>
#include <vector>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "graph/graph.h"
#include "ops/dispatch.h"
#include "ops/operators.h"
#include "ops/slice_range.h"
#include "ops/table.h"

namespace sampan::graph {
namespace {

/// Lists that grew from one another share a vector, so that adding to the newest copies nothing.
struct List final : Storage::Cache {
  std::shared_ptr<std::vector<Tensor>> items;
  size_t size = 0;
};

const List* list_of(const Tensor& x) {
  return x && x.numel() == 0 ? dynamic_cast<const List*>(x.storage()->cache().get()) : nullptr;
}

int64_t integer(const Args& args, size_t attr) { return std::get<int64_t>(args.attrs[attr]); }
bool flag(const Args& args, size_t attr) { return std::get<bool>(args.attrs[attr]); }

Tensor on_host(const Scalar& number) {
  const OnPlace host(Place::cpu());
  return full({}, number, number.dtype());
}

/// An item's place in the first input, which is a list.
size_t position(const Args& args) {
  const int64_t size = std::ssize(*items_of(args.inputs[0]));
  const int64_t index = integer(args, 0);
  if (index < -size || index >= size)
    fail(ErrorKind::OutOfRange, "list index {} is out of range for {} items", index, size);
  return index < 0 ? index + size : index;
}

SmallVector<Subscript, 4> subscripts(const Args& args, size_t first_index) {
  const Tensor* tensor = args.inputs.begin() + first_index;
  const int64_t* number = std::get<Ints>(args.attrs[1]).begin();
  const auto bound = [](int64_t given) { return given == kNoBound ? std::nullopt : std::optional(given); };
  SmallVector<Subscript, 4> result;
  for (const char letter : std::get<std::string>(args.attrs[0])) {
    switch (letter) {
      case kPosition: result.push_back(*number++); break;
      case kRange:
        result.push_back(Slice{bound(number[0]), bound(number[1]), bound(number[2]).value_or(1)});
        number += 3;
        break;
      case kEllipsis: result.push_back(Ellipsis()); break;
      case kNewAxis: result.push_back(NewAxis()); break;
      default: result.push_back(*tensor++);
    }
  }
  return result;
}

/// The inputs are the roots, a seed for each, the tensors to differentiate by, and the constants.
Tensors differentiate(const Args& args) {
  const TensorSpan all = args.inputs;
  const size_t roots = integer(args, 0);
  const TensorSpan inputs = all.subspan(2 * roots, integer(args, 1));
  Tensors grads = autograd::grad(all.first(roots), all.subspan(roots, roots), inputs,
                                 {true, flag(args, 2), all.subspan(2 * roots + inputs.size())});
  for (size_t i = 0; i < grads.size(); ++i) {
    if (grads[i]) continue;
    require(flag(args, 3), "an input does not appear in the backward graph; check its stop_gradient");
    grads[i] = zeros_like(inputs[i]);
  }
  return grads;
}

constexpr Param kX = {"x", Kind::Tensor};
constexpr Param kTarget = {"target", Kind::Tensor, true};
constexpr Param kValue = {"value", Kind::Tensor};
constexpr Param kItems = {"items", Kind::TensorList};
constexpr Param kPattern = {"pattern", Kind::String};
constexpr Param kNumbers = {"numbers", Kind::Ints};
constexpr Param kFlag = {"flag", Kind::Bool};
constexpr Param kIndex = {"index", Kind::Int};

constexpr std::array kOfX = {kX};
constexpr std::array kOfTarget = {kTarget};
constexpr std::array kOfTargetAndValue = {kTarget, kValue};
constexpr std::array kOfFlag = {kFlag};
constexpr std::array kOfTargetAndFlag = {kTarget, kFlag};
constexpr std::array kOfItems = {kItems};
constexpr std::array kOfXAndIndex = {kX, kIndex};
constexpr std::array kOfXAndRange = {kX, Param{"range", Kind::Ints}};
constexpr std::array kOfAssume = {kX, Param{"expected", Kind::Bool}};
constexpr std::array kOfGetItem = {kX, kItems, kPattern, kNumbers};
constexpr std::array kOfSetItem = {kTarget, kValue, kItems, kPattern, kNumbers};
constexpr std::array kOfListSet = {kX, kValue, kIndex};
constexpr std::array kOfGrad = {kItems, Param{"roots", Kind::Int}, Param{"inputs", Kind::Int},
                                Param{"create_graph", Kind::Bool}, Param{"allow_unused", Kind::Bool}};

/// An op from a function of its arguments, which returns nothing, a tensor or several.
template <class Body>
constexpr Op define(const char* name, std::span<const Param> params, Body /*body*/) {
  using Returned = std::invoke_result_t<Body, const Args&>;
  constexpr bool kVoid = std::is_void_v<Returned>;
  constexpr bool kOne = std::is_same_v<Returned, Tensor>;
  const auto run = [](const Args& args) -> Tensors {
    if constexpr (kVoid) {
      return Body()(args), Tensors();
    } else if constexpr (kOne) {
      return one<Tensors>(Body()(args));
    } else {
      return Body()(args);
    }
  };
  return {name, params, kVoid ? Result::None : (kOne ? Result::One : Result::List), kAll, 0, nullptr, nullptr, run};
}

template <void (*Function)(const Tensor&, const Tensor&)>
constexpr Op assignment(const char* name) {
  return define(name, kOfTargetAndValue, [](const Args& args) { Function(args.inputs[0], args.inputs[1]); });
}

}  // namespace

namespace builtin {

const Op write = assignment<sampan::write>("write");
const Op overwrite = assignment<sampan::overwrite>("overwrite");
const Op replace = assignment<sampan::replace>("replace");
const Op set_data = assignment<autograd::set_data>("set_data");
const Op set_requires_grad = define("set_requires_grad", kOfTargetAndFlag, [](const Args& args) {
  autograd::set_requires_grad(args.inputs[0], flag(args, 0));
});
const Op forget_history =
    define("forget_history", kOfTarget, [](const Args& args) { autograd::forget_history(args.inputs[0]); });
const Op detach = define("detach", kOfX, [](const Args& args) { return args.inputs[0].detach(); });
const Op grad = define("grad", kOfGrad, [](const Args& args) { return differentiate(args); });

const Op getitem =
    define("getitem", kOfGetItem, [](const Args& args) { return get_item(args.inputs[0], subscripts(args, 1)); });
const Op setitem = define("setitem", kOfSetItem,
                          [](const Args& args) { set_item(args.inputs[0], subscripts(args, 2), args.inputs[1]); });

// Lengths and flags are for the host to read.

const Op shape = define("shape", kOfX, [](const Args& args) {
  const OnPlace host(Place::cpu());
  Tensors lengths = {zeros({0}, DType::Int64)};
  for (const int64_t each : args.inputs[0].shape()) lengths.push_back(full({1}, each, DType::Int64));
  return concat(lengths, 0);
});
const Op length = define("length", kOfXAndIndex, [](const Args& args) {
  const Tensor& x = args.inputs[0];
  require(integer(args, 0) >= 0 && integer(args, 0) < x.rank(), "shape {} has no axis {}", x.shape(), integer(args, 0));
  return on_host(x.dim(integer(args, 0)));
});

const Op assume = define("assume", kOfAssume, [](const Args& args) {
  if (args.inputs[0].item().as<bool>() != flag(args, 0)) {
    throw Stale("a test of lengths that were unknown has another answer than the graph assumed");
  }
});
const Op training = define("training", kOfFlag, [](const Args& args) { return on_host(flag(args, 0)); });

namespace {

const Op list = define("list", kOfItems, [](const Args& args) { return make_list(args.inputs); });
const Op list_length =
    define("list_length", kOfX, [](const Args& args) { return on_host(items_of(args.inputs[0])->size()); });
const Op list_get =
    define("list_get", kOfXAndIndex, [](const Args& args) { return (*items_of(args.inputs[0]))[position(args)]; });
const Op list_set = define("list_set", kOfListSet, [](const Args& args) {
  const TensorSpan old = *items_of(args.inputs[0]);
  Tensors items(old.begin(), old.end());
  items[position(args)] = args.inputs[1];
  return make_list(items);
});
const Op list_slice = define("list_slice", kOfXAndRange, [](const Args& args) {
  const TensorSpan old = *items_of(args.inputs[0]);
  const auto& given = std::get<Ints>(args.attrs[0]);
  require(given.size() == 3 && given[2] != 0, "a slice needs a start, a stop and a step other than 0");
  const SliceRange range(std::ssize(old), given[0], given[1], given[2]);
  Tensors items;
  for (int64_t i = 0; i < range.count; ++i) items.push_back(old[range.first + i * given[2]]);
  return make_list(items);
});

}  // namespace

const Op* find(std::string_view name) {
  for (const Op* op : {&grad, &length, &assume, &training, &list, &list_length, &list_get, &list_set, &list_slice}) {
    if (op->name == name) return op;
  }
  const auto* found = std::ranges::find_if(table::kOps, [&](const Op* op) { return op->name == name; });
  return found == table::kOps.end() ? nullptr : *found;
}

}  // namespace builtin

Tensor make_list(TensorSpan items_and_lists) {
  auto made = std::make_unique<List>();
  const List* first = items_and_lists.empty() ? nullptr : list_of(items_and_lists[0]);
  const bool extends = first != nullptr && first->size == first->items->size();
  Tensors added;
  for (const Tensor& x : items_and_lists.subspan(extends ? 1 : 0)) {
    const TensorSpan items = items_of(x).value_or(TensorSpan(&x, 1));
    added.append(items.begin(), items.end());
  }
  made->items = extends ? first->items : std::make_shared<std::vector<Tensor>>();
  made->items->insert(made->items->end(), added.begin(), added.end());
  made->size = made->items->size();
  Tensor list = Tensor::empty({0}, DType::Bool);
  list.storage()->cache() = std::move(made);
  return list;
}

std::optional<TensorSpan> items_of(const Tensor& list) {
  const List* found = list_of(list);
  return found == nullptr ? std::nullopt : std::optional(TensorSpan(found->items->data(), found->size));
}

Scalar element_of(const Tensor& x, int64_t element) {
  if (x.rank() != 1) return x.item();
  require(element < x.dim(0), "shape {} has no element {}", x.shape(), element);
  return x.view({.offset = x.layout().offset + element * x.strides()[0]}).item();
}

}  // namespace sampan::graph
