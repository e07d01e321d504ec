#pragma once

#include "formats/files.h"
#include "formats/program.h"
#include "graph/function.h"

namespace sampan::formats {

inline constexpr uint64_t kMaxProgramBytes = uint64_t{256} << 20;

/// A program of Paddle's with its parameters. Files are not trusted: any fault in them is an Error that names the file.
class Model {
 public:
  /// `path` is as for `find_program`. The parameters are by default those beside the program.
  static Model open(const Path& path, const std::optional<Path>& parameters = {});
  /// Without parameters it has zeros in their place, and can be run on others.
  static Model from_memory(std::string_view program, std::optional<std::string_view> parameters);
  /// Reads only the program, and lists the ops that Sampan lacks instead of refusing them.
  static Summary summarize(const Path& path);

  const Summary& summary() const { return *program_; }
  const Program& program() const { return *program_; }
  /// In the order of the summary's. They require no gradient until they are told to.
  const std::vector<Tensor>& parameters() const { return parameters_; }

  /// Runs the program under the tape, on these parameters or on others like them. While a graph is traced, it adds one
  /// node. `training` switches on dropout and the updates of batch norm.
  Tensors operator()(TensorSpan inputs, TensorSpan parameters, bool training);

 private:
  struct Mode {
    graph::Function function;
    /// Which of the inputs and parameters it takes.
    std::vector<size_t> used;
  };

  explicit Model(Program program);
  Mode& mode(bool training);

  std::shared_ptr<const Program> program_;
  std::vector<Tensor> parameters_;
  std::array<std::optional<Mode>, 2> modes_;
};

/// Throws unless there is a tensor of the right dtype for each port. Shapes are left to the ops, as models are often
/// run at other sizes than they were saved for.
void check_inputs(std::span<const Port> ports, TensorSpan inputs);

}  // namespace sampan::formats
