// Reading and writing the values of options. Each reader throws a UsageError that says what would
// be right.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace benchrnn {

using Names = std::vector<std::string_view>;

// Empty parts are kept.
Names split(std::string_view text, char separator);
std::string join(std::span<const std::string_view> parts, std::string_view separator);

// The position of the name, in any letter case.
size_t read_choice(std::string_view text, const Names& names);
bool read_boolean(std::string_view text);
int64_t read_integer(std::string_view text, int64_t lowest, int64_t highest);
uint64_t read_unsigned(std::string_view text);
double read_real(std::string_view text, double lowest, double highest);
// Refuses control characters and bytes that are not UTF-8, which no report could hold.
void require_text(std::string_view text);

// With U+FFFD for the bytes that are not UTF-8.
std::string as_utf8(std::string_view text);

// The name that is fewest edits away, if it is near; otherwise empty.
std::string_view nearest_name(std::string_view text, const Names& names);

// In quotes, and marked as text if a spreadsheet would read it as a formula.
std::string csv_quoted(std::string_view text);
// Whether a spreadsheet reads it as one cell of text even without quotes.
bool is_plain_cell(std::string_view text);

// As one word of a shell command.
std::string shell_quoted(std::string_view word);

}  // namespace benchrnn
