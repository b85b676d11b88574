// Finding and reading the files that options name.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace benchrnn {

// Where the program's own files are, relative to the program.
std::filesystem::path installed_inputs();
std::filesystem::path installed_backends();

// Looks as given, then in `folders` from last to first, then among the installed inputs.
std::filesystem::path find_input(std::string_view name,
                                 const std::vector<std::filesystem::path>& folders = {});

// Without its byte order mark. Refuses a file over 64 MiB, and UTF-16.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace benchrnn
