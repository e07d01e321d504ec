#include "cuda/launch.h"

#include <algorithm>
#include <iterator>

#include "cuda/compiler.h"

namespace sampan::cuda {
namespace {

/// So that a profiler shows what the kernel does.
std::string kernel_name(std::string_view description) {
  std::string name = "sampan_";
  for (const char letter : description.substr(0, 60)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (name.back() != '_') {
      name += '_';
    }
  }
  return name;
}

cudaKernel_t build(const Function& function, const Arguments& arguments, std::string_view leading) {
  std::string parameters;
  std::string names(leading);
  for (size_t i = 0; i < arguments.size(); ++i) {
    parameters += fmt::format("{}const __grid_constant__ {} a{}", i == 0 ? "" : ", ", arguments[i].type, i);
    names += fmt::format("{}a{}", names.empty() ? "" : ", ", i);
  }
  const std::string name = kernel_name(leading.empty() ? function.name : leading.substr(leading.find('{')));
  const std::string source = fmt::format(
      "#include \"cuda/device/{}.cuh\"\n"
      "namespace sampan::cuda {{\n"
      "extern \"C\" __global__ void __launch_bounds__(kThreads) {}({}) {{\n  {}({});\n}}\n"
      "}}\n",
      function.file, name, parameters, function.name, names);
  // Libraries load lazily, so the code must stay, as the kernel does.
  const auto* code = new std::string(compile(source, gpu().architecture));
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, code->data(), nullptr, nullptr, 0, nullptr, nullptr, 0), "cudaLibraryLoadData");
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, name.c_str()), "cudaLibraryGetKernel");
  return kernel;
}

}  // namespace

const char* type_name(DType dtype) {
  constexpr std::array<const char*, kDTypeCount> kNames = {"bool",
                                                           "uint8_t",
                                                           "int8_t",
                                                           "int16_t",
                                                           "int32_t",
                                                           "int64_t",
                                                           "Float16",
                                                           "BFloat16",
                                                           "float",
                                                           "double",
                                                           "std::complex<float>",
                                                           "std::complex<double>"};
  return kNames[static_cast<size_t>(dtype)];
}

Argument::Argument(std::string type, const void* value, size_t bytes)
    : type(std::move(type)), words(ceil_div(static_cast<int64_t>(bytes), sizeof(int64_t))) {
  std::memcpy(words.data(), value, bytes);
}

Argument::Argument(const Tensor& x) : Argument(pointer(x, x.dtype())) {}

Argument pointer(const Tensor& x, DType dtype) {
  if (x && x.place() != gpu().place)
    fail(ErrorKind::Fatal, "a kernel on {} got a tensor on {}", gpu().place, x.place());
  const void* address = x ? x.data() : nullptr;
  return {std::string("Pointer<") + type_name(dtype) + '>', &address, sizeof(address)};
}

Argument number(const Scalar& value, DType dtype) {
  std::complex<double> room;
  value.store(widened(dtype), &room);
  return {type_name(widened(dtype)), &room, sizeof(room)};
}

void launch(const Function& function, Grid grid, const Arguments& arguments, std::string_view leading) {
  if (grid.blocks == 0) return;
  if (grid.blocks > INT32_MAX) fail(ErrorKind::ResourceExhausted, "{} blocks are too many for a launch", grid.blocks);
  static auto& key = *new std::string;
  key.assign(function.file).append(function.name).append(leading);
  SmallVector<void*, 16> values;
  for (const Argument& argument : arguments) {
    key.append(argument.type);
    values.push_back(const_cast<int64_t*>(argument.words.data()));
  }
  auto found = gpu().kernels.find(key);
  if (found == gpu().kernels.end()) found = gpu().kernels.emplace(key, build(function, arguments, leading)).first;
  const dim3 blocks(grid.blocks, grid.parts);
  const dim3 threads(grid.width, kThreads / grid.width);
  check(cudaLaunchKernel(found->second, blocks, threads, values.data(), 0, stream()), "cudaLaunchKernel");
}

}  // namespace sampan::cuda
