#pragma once

#include <filesystem>

/// Which files a path means.
namespace sampan::formats {

using Path = std::filesystem::path;

/// From the file itself, its prefix, the file of its parameters, or its folder.
Path find_program(const Path& path);
/// Where the parameters of a program should be.
Path find_parameters(const Path& program);

/// The size of a file. Throws, with the reason, unless it is an ordinary one that can be read.
uint64_t size_of_file(const Path& path);

}  // namespace sampan::formats
