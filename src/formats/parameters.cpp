#include "formats/parameters.h"

#include <algorithm>
#include <bit>

#include "formats/tensor_description.h"

namespace sampan::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kOfAnotherModel = "the parameters belong to another model";
constexpr uint32_t kMaxDescriptionBytes = 1024;

class Records {
 public:
  Records(std::istream& stream, uint64_t size) : stream_(stream), left_(size) {}

  uint64_t left() const { return left_; }

  Tensor read(const Port& port) {
    name_ = port.name;
    const Spec spec = read_header();
    const Spec& wanted = port.type.spec;
    // Before Paddle 2.5, a scalar had the shape [1].
    const bool fits = compatible(spec.shape, wanted.shape) || (product(spec.shape) == 1 && product(wanted.shape) == 1);
    require(spec.dtype == wanted.dtype && fits, "{}: {:?} is {} in the program, and {} in the file", kOfAnotherModel,
            name_, graph::to_string(wanted), graph::to_string(spec));
    const auto bytes = static_cast<uint64_t>(product(Ints{product(spec.shape), size_of(spec.dtype)}));
    reserve(bytes);
    Tensor tensor = Tensor::empty(spec.shape, spec.dtype);
    fill(tensor.data(), bytes);
    if (spec.dtype == DType::Bool) {
      for (uint8_t& flag : std::span(tensor.data<uint8_t>(), bytes)) flag = std::min<uint8_t>(flag, 1);
    }
    return tensor;
  }

 private:
  /// Two versions, around a count of sequence offsets, are all zero. Then comes the length of the description.
  Spec read_header() {
    std::array<uint32_t, 5> header = {};
    reserve(sizeof(header));
    fill(header.data(), sizeof(header));
    const uint32_t length = header.back();
    require(std::count(header.begin(), header.end() - 1, 0U) == 4 && length <= kMaxDescriptionBytes,
            "the file is corrupt, or holds no parameters: there is no record for {:?}", name_);
    std::string description(length, '\0');
    reserve(length);
    fill(description.data(), length);
    try {
      Spec spec = read_description(Message(description));
      check_declared(spec.shape);
      require(!spec.shape.contains(kUnknown), "the file is corrupt: {:?} has the shape {}", name_, spec.shape);
      return spec;
    } catch (const protozero::exception&) {
      fail(ErrorKind::InvalidArgument, "the file is corrupt: the description of {:?} cannot be read", name_);
    }
  }

  void reserve(uint64_t bytes) {
    require(bytes <= left_, "the file is cut short: {:?} needs {} more bytes", name_, bytes - left_);
    left_ -= bytes;
  }

  void fill(void* to, uint64_t bytes) {
    stream_.read(static_cast<char*>(to), static_cast<std::streamsize>(bytes));
    require(stream_.good(), "the file cannot be read to its end");
  }

  std::istream& stream_;
  uint64_t left_;
  std::string_view name_;
};

}  // namespace

std::vector<Tensor> read_parameters(std::istream& stream, uint64_t size, std::span<const Port> declared) {
  std::string start(std::min<uint64_t>(size, 32), '\0');
  stream.read(start.data(), std::ssize(start)).seekg(0);
  refuse_stand_in(start);

  Records records(stream, size);
  std::vector<Tensor> parameters;
  for (const Port& port : declared) {
    require(records.left() > 0, "the file is cut short, or {}: it has {} of them, and the program {}", kOfAnotherModel,
            parameters.size(), declared.size());
    parameters.push_back(records.read(port));
  }
  require(records.left() == 0, "{}: {} bytes are left after the program's {}", kOfAnotherModel, records.left(),
          declared.size());
  return parameters;
}

}  // namespace sampan::formats
