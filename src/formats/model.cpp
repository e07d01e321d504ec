#include "formats/model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "formats/builder.h"
#include "formats/parameters.h"
#include "graph/interpreter.h"
#include "graph/tracer.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

template <class Body>
auto naming_file(const std::string& file, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.append(" (in " + file + ")");
    throw;
  }
}

void check_size(uint64_t bytes) {
  require(bytes <= kMaxProgramBytes, "a program may have {} MB, and this one has {}", kMaxProgramBytes >> 20,
          bytes >> 20);
}

Program named_program(std::string_view bytes, const std::string& file) {
  Program program = naming_file(file, [&] { return check_size(bytes.size()), read_program(bytes); });
  program.program_file = file;
  return program;
}

Program open_program(const Path& path) {
  const uint64_t size = size_of_file(path);
  naming_file(path.string(), [&] { check_size(size); });
  std::string bytes(size, '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return named_program(bytes, path.string());
}

std::vector<Tensor> open_parameters(const Path& path, std::span<const Port> declared) {
  const uint64_t size = size_of_file(path);
  std::ifstream stream(path, std::ios::binary);
  return naming_file(path.string(), [&] { return read_parameters(stream, size, declared); });
}

}  // namespace

Model::Model(Program program) : program_(std::make_shared<const Program>(std::move(program))) {
  naming_file(program_->program_file, [&] {
    if (const auto& missing = program_->missing_ops; !missing.empty()) {
      const std::string names = fmt::to_string(fmt::join(missing, ", "));
      fail(ErrorKind::NotFound, "Sampan lacks {} of the model's ops: {}", missing.size(), names);
    }
    mode(false);
  });
}

Model Model::open(const Path& path, const std::optional<Path>& parameters) {
  const Path program = find_program(path);
  Model model(open_program(program));
  const std::vector<Port>& declared = model.summary().parameters;
  const Path source = parameters.value_or(find_parameters(program));
  std::error_code unreadable;
  if (is_directory(source, unreadable)) {
    for (const Port& port : declared) {
      const Path name = port.name;
      require(name.is_relative() && std::ranges::count(name, "..") == 0,
              "the parameter {:?} of {} leads out of its folder", port.name, program.string());
      model.parameters_.push_back(open_parameters(source / name, {&port, 1})[0]);
    }
  } else if (!declared.empty() || exists(source, unreadable)) {
    model.parameters_ = open_parameters(source, declared);
  }
  return model;
}

Model Model::from_memory(std::string_view program, std::optional<std::string_view> parameters) {
  Model model(named_program(program, "the program's buffer"));
  if (!parameters) {
    const Intercepting untraced;
    for (const Port& port : model.summary().parameters) {
      model.parameters_.push_back(broadcast_to(zeros({}, port.type.spec.dtype), port.type.spec.shape));
    }
    return model;
  }
  std::istringstream stream{std::string(*parameters)};
  model.parameters_ = naming_file("the parameters' buffer", [&] {
    return read_parameters(stream, parameters->size(), model.summary().parameters);
  });
  return model;
}

Summary Model::summarize(const Path& path) { return open_program(find_program(path)); }

Model::Mode& Model::mode(bool training) {
  std::optional<Mode>& mode = modes_[training ? 1 : 0];
  if (!mode) {
    graph::Graph graph = build_graph(*program_, training);
    std::vector<size_t> used = remove_dead_code(graph);
    mode.emplace(Mode{graph::Function(std::move(graph)), std::move(used)});
  }
  return *mode;
}

Tensors Model::operator()(TensorSpan inputs, TensorSpan parameters, bool training) {
  check_inputs(program_->inputs, inputs);
  check_inputs(program_->parameters, parameters);
  auto& [function, used] = mode(training);
  Tensors arguments;
  for (const size_t i : used) arguments.push_back(i < inputs.size() ? inputs[i] : parameters[i - inputs.size()]);

  auto* tracer = dynamic_cast<graph::Tracer*>(interception().interceptor);
  if (tracer == nullptr) return function(graph::as_recorded(arguments));
  std::vector<graph::Type> types;
  for (const Port& output : program_->outputs) types.push_back(output.type);
  const graph::Host whole{.name = "model", .is_composite = true, .graph = function.shared_graph()};
  return tracer->emit({.kind = graph::Node::Kind::Host, .host = std::make_shared<graph::Host>(whole)}, arguments, {},
                      types);
}

void check_inputs(std::span<const Port> ports, TensorSpan inputs) {
  require(inputs.size() == ports.size(), "the model takes {} tensors, but got {}", ports.size(), inputs.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    require(static_cast<bool>(inputs[i]), "the input {:?} has no value", ports[i].name);
    require(inputs[i].dtype() == ports[i].type.spec.dtype, "{:?} must be {}, but is {}", ports[i].name,
            ports[i].type.spec.dtype, inputs[i].dtype());
  }
}

}  // namespace sampan::formats
