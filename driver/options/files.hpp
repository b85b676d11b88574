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

// With the home folder for a leading ~, which a shell leaves alone after an option's =.
std::string with_home(std::string_view path);

// Throws a UsageError if a file that starts like this is UTF-16.
void refuse_utf16(std::string_view start, const std::filesystem::path& path);

// Without its byte order mark, and with plain spaces. Refuses a file over 64 MiB, and UTF-16.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace benchrnn
