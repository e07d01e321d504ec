// NVRTC and launches. A kernel's source goes to the host's compiler, and its "cubin" is that source and a shared
// object.

#include <dlfcn.h>
#include <fcntl.h>
#include <nvrtc.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "simulator.h"

namespace fs = std::filesystem;
using simulator::insist;

struct _nvrtcProgram {
  std::string source;
  std::map<std::string, std::string> headers;
  std::string log;
  std::string image;
};

struct CUkern_st {
  void (*call)(void**);
  /// They end with a 0.
  const size_t* sizes;
  bool is_cooperative;
};
struct CUlib_st : CUkern_st {
  void* object;
};

namespace {

std::string read_file(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

class Folder {
 public:
  Folder() : path_(fs::temp_directory_path() / "sampan-kernel-XXXXXX") {
    insist(mkdtemp(path_.data()) != nullptr, "cannot make {}", path_);
  }
  ~Folder() { fs::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  std::string write(const std::string& name, std::string_view text) const {
    fs::create_directories(fs::path(*this / name).parent_path());
    std::ofstream(*this / name, std::ios::binary) << text;
    return *this / name;
  }

 private:
  std::string path_;
};

/// Only PATH is passed on, so the compiler does not preload this library.
bool run(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  std::string path = fmt::format("PATH={}", std::getenv("PATH"));
  char* const environment[] = {path.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  int status = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environment);
  posix_spawn_file_actions_destroy(&actions);
  while (status == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

}  // namespace

/// It keeps these kernels apart from real ones in the cache, and from those of other builtins.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = static_cast<int>(std::hash<std::string>()(read_file(BUILTINS)) % INT32_MAX);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { return delete *program, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram p, size_t* size) { return *size = p->log.size() + 1, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram p, char* log) { return std::strcpy(log, p->log.c_str()), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram p, size_t* size) { return *size = p->image.size(), NVRTC_SUCCESS; }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram p, char* image) { return p->image.copy(image, p->image.size()), NVRTC_SUCCESS; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/, int count,
                               const char* const* texts, const char* const* names) {
  *program = new _nvrtcProgram{source};
  for (int i = 0; i < count; ++i) (*program)->headers[names[i]] = texts[i];
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int /*count*/, const char* const* /*options*/) {
  const Folder folder;
  for (const auto& [name, text] : program->headers) folder.write(name, text);
  const std::string& source = program->source;
  const size_t name = source.find("sampan_");
  const std::string exported =
      fmt::format("EXPORT(sampan::cuda::{})\n", source.substr(name, source.find('(', name) - name));
  const bool succeeded = run({HOST_COMPILER,
                              "-std=c++20",
                              "-O1",
                              "-pipe",
                              "-shared",
                              "-fPIC",
                              "-nostdinc",
                              "-nostdlib",
                              "-fno-exceptions",
                              "-fno-rtti",
                              "-fno-gnu-unique",
                              "-fwrapv",
                              "-fno-strict-aliasing",
                              "-ffp-contract=off",
                              "-fsanitize=alignment",
                              "-fsanitize-undefined-trap-on-error",
                              "-include",
                              BUILTINS,
                              "-I",
                              folder / "",
                              folder.write("kernel.cpp", source + exported),
                              "-o",
                              folder / "kernel.so"},
                             folder / "log");
  program->log = read_file(folder / "log");
  const std::string object = read_file(folder / "kernel.so");
  program->image = fmt::format("{}{}{}{}{}", source, '\0', object.size(), '\0', object);
  return succeeded ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**, unsigned,
                                cudaLibraryOption*, void**, unsigned) {
  const std::string_view source(static_cast<const char*>(code));
  const std::string_view size(source.end() + 1);
  const std::string_view object(size.end() + 1, std::stoul(size.data()));
  // These are what the real NVRTC is then given.
  if (const char* collected = std::getenv("SIMULATOR_SOURCES")) {
    std::ofstream(fmt::format("{}/{:x}.cu", collected, std::hash<std::string_view>()(source))) << source;
  }
  void* const loaded = dlopen(Folder().write("kernel.so", object).c_str(), RTLD_NOW);
  if (loaded == nullptr) insist(false, "{}", dlerror());
  *library = new CUlib_st{{*static_cast<void (**)(void**)>(dlsym(loaded, "call_kernel")),
                           *static_cast<const size_t**>(dlsym(loaded, "parameter_sizes")),
                           object.find("cooperate_in_") != std::string_view::npos},
                          loaded};
  return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = library;
  return dlsym(library->object, name) != nullptr ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t /*shared*/,
                             cudaStream_t stream) {
  if (grid.x == 0 || grid.y == 0 || grid.y > 65535 || block.x * block.y > 1024) return cudaErrorInvalidConfiguration;
  const auto& kernel = *static_cast<const CUkern_st*>(function);
  simulator::Work work;
  std::vector<std::vector<uint64_t>> copies;
  for (const size_t* size = kernel.sizes; *size != 0; ++size) {
    std::memcpy(copies.emplace_back((*size + 7) / 8).data(), *arguments++, *size);
    work.use_all_in(copies.back());
  }
  work.submit(stream, [=]() mutable {
    std::vector<void*> values;
    for (auto& copy : copies) values.push_back(copy.data());
    simulator::run_grid(grid, block, kernel.is_cooperative, [&] { kernel.call(values.data()); });
  });
  return cudaSuccess;
}
