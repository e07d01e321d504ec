#include "cuda/compiler.h"

#include <nvrtc.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <sstream>
#include <vector>

#include "core/error.h"

namespace sampan::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::array kStandardHeaders = {"bit",    "cmath",   "complex", "concepts",   "cstdint",
                                         "limits", "numbers", "numeric", "type_traits"};
/// With no fused multiply-add, a chain of ops rounds as they do one by one.
constexpr std::array kOptions = {"--std=c++20", "--device-as-default-execution-space", "--fmad=false", "--minimal"};

void check(nvrtcResult status, const char* call) {
  if (status != NVRTC_SUCCESS) fail(ErrorKind::External, "{} failed: {}", call, nvrtcGetErrorString(status));
}

std::string run_nvrtc(const std::string& source, int architecture) {
  std::vector<const char*> names(kStandardHeaders.begin(), kStandardHeaders.end());
  std::vector<const char*> texts(names.size(), "#include \"cuda/device/std.cuh\"\n");
  for (const auto& [name, text] : headers()) names.push_back(name), texts.push_back(text);
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", static_cast<int>(names.size()), texts.data(),
                           names.data()),
        "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);

  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target.c_str());
  size_t size = 0;
  if (nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) != NVRTC_SUCCESS) {
    check(nvrtcGetProgramLogSize(program, &size), "nvrtcGetProgramLogSize");
    std::string log(size, '\0');
    check(nvrtcGetProgramLog(program, log.data()), "nvrtcGetProgramLog");
    fail(ErrorKind::External, "NVRTC cannot compile a kernel for sm_{}:\n{}\n{}", architecture, log.c_str(), source);
  }
  check(nvrtcGetCUBINSize(program, &size), "nvrtcGetCUBINSize");
  std::string code(size, '\0');
  check(nvrtcGetCUBIN(program, code.data()), "nvrtcGetCUBIN");
  return code;
}

std::string digest(std::string_view text) { return fmt::format("{:016x}", std::hash<std::string_view>()(text)); }

/// Its name stands for all that decides the code, besides a kernel's own source. Empty if there is no home.
fs::path cache_folder() {
  static const std::string build = [] {
    int major = 0;
    int minor = 0;
    check(nvrtcVersion(&major, &minor), "nvrtcVersion");
    std::string all;
    for (const auto& [name, text] : headers()) all += text;
    for (const char* option : kOptions) all += option;
    return fmt::format("{}.{}-{}", major, minor, digest(all));
  }();
  if (const char* chosen = std::getenv("SAMPAN_KERNEL_CACHE")) return *chosen == '\0' ? "" : fs::path(chosen) / build;
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : fs::path(home) / ".cache/sampan/kernels" / build;
}

/// A file holds the digest of the source and the code, and then the code. So one that is damaged is not used.
std::optional<std::string> load(const fs::path& path, const std::string& source) {
  std::ifstream file(path, std::ios::binary);
  std::string stated;
  std::ostringstream code;
  std::getline(file, stated);
  code << file.rdbuf();
  return stated == digest(source + code.str()) ? std::optional(code.str()) : std::nullopt;
}

/// The cache only saves time, so a folder that cannot be written is no error.
void store(const fs::path& path, const std::string& source, const std::string& code) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const fs::path unfinished = fmt::format("{}.{}", path.string(), gettid());
  std::ofstream(unfinished, std::ios::binary) << digest(source + code) << '\n' << code;
  fs::rename(unfinished, path, ignored);
}

}  // namespace

std::string compile(const std::string& source, int architecture) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return run_nvrtc(source, architecture);
  const fs::path path = folder / fmt::format("{}.sm_{}", digest(source), architecture);
  if (auto code = load(path, source)) return *std::move(code);
  std::string code = run_nvrtc(source, architecture);
  store(path, source, code);
  return code;
}

}  // namespace sampan::cuda
