#include "formats/files.h"

#include <fmt/ranges.h>

#include <fstream>
#include <optional>
#include <set>

#include "core/error.h"

namespace sampan::formats {
namespace {

namespace fs = std::filesystem;

bool is_file(const Path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

std::optional<Path> with_prefix(const Path& prefix) {
  for (const char* suffix : {".json", ".pdmodel"}) {
    if (Path path = prefix.string() + suffix; is_file(path)) return path;
  }
  return std::nullopt;
}

Path in_folder(const Path& folder) {
  for (const char* usual : {"inference", "model"}) {
    if (const auto found = with_prefix(folder / usual)) return *found;
  }
  if (is_file(folder / "__model__")) return folder / "__model__";
  // A folder may hold other JSON, such as a tokenizer's, so what has parameters comes first.
  for (const char* suffix : {".pdiparams", ".pdmodel", ".json"}) {
    std::set<std::string> programs;
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
      const auto found = entry.path().extension() == suffix ? with_prefix(folder / entry.path().stem()) : std::nullopt;
      if (found) programs.insert(found->filename().string());
    }
    require(programs.size() <= 1, "the folder {} has several models; name one of {}", folder.string(), programs);
    if (!programs.empty()) return folder / *programs.begin();
  }
  fail(ErrorKind::NotFound, "the folder {} has no .json, .pdmodel or __model__ file", folder.string());
}

}  // namespace

Path find_program(const Path& path) {
  require(path.native().find('\0') == std::string::npos, "a path cannot hold a null character");
  if (const auto found = with_prefix(path.extension() == ".pdiparams" ? Path(path).replace_extension() : path)) {
    return *found;
  }
  std::error_code unreadable;
  if (fs::is_directory(path, unreadable)) return in_folder(path);
  if (fs::exists(path, unreadable)) return path;
  fail(ErrorKind::NotFound, "there is no model at {0}: no such file or folder, nor {0}.json or {0}.pdmodel",
       path.string());
}

Path find_parameters(const Path& program) {
  Path usual = Path(program).replace_extension(".pdiparams");
  if (is_file(usual) || program.has_extension()) return usual;
  for (const char* name : {"__params__", "params"}) {
    if (is_file(program.parent_path() / name)) return program.parent_path() / name;
  }
  // Paddle 1 wrote a file for each.
  return program.has_parent_path() ? program.parent_path() : ".";
}

uint64_t size_of_file(const Path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  if (error) fail(ErrorKind::NotFound, "{} cannot be read: {}", path.string(), error.message());
  if (!std::ifstream(path)) fail(ErrorKind::PermissionDenied, "{} cannot be opened for reading", path.string());
  return size;
}

}  // namespace sampan::formats
