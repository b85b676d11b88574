#include "driver/options/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "driver/model/usage_error.hpp"

namespace benchrnn {
namespace {

template <class Number>
bool parse(std::string_view text, Number& number) {
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, number);
  return error == std::errc() && end == last;
}

bool is_control(unsigned char letter) { return std::iscntrl(letter) != 0; }

bool is_formula(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  return first != text.npos && text.find_first_of("=+-@") == first;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

Names split(std::string_view text, char separator) {
  Names parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(std::span<const std::string_view> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

size_t read_choice(std::string_view text, const Names& names) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return std::ranges::equal(name, text, [](unsigned char left, unsigned char right) {
      return std::tolower(left) == std::tolower(right);
    });
  });
  if (found == names.end()) {
    throw UsageError(fmt::format("'{}' is not one of {}", text, join(names, ", ")));
  }
  return found - names.begin();
}

bool read_boolean(std::string_view text) {
  static const Names names{"false", "true", "0", "1"};
  return read_choice(text, names) % 2 == 1;
}

int64_t read_integer(std::string_view text, int64_t lowest, int64_t highest) {
  int64_t number = 0;
  if (!parse(text, number) || number < lowest || number > highest) {
    throw UsageError(
        fmt::format("'{}' is not a whole number from {} to {}", text, lowest, highest));
  }
  return number;
}

uint64_t read_unsigned(std::string_view text) {
  uint64_t number = 0;
  if (!parse(text, number)) {
    throw UsageError(fmt::format("'{}' is not a whole number from 0 to {}", text, UINT64_MAX));
  }
  return number;
}

double read_real(std::string_view text, double lowest, double highest) {
  double number = 0;
  if (!parse(text, number) || !(number >= lowest && number <= highest)) {
    throw UsageError(fmt::format("'{}' is not a number from {} to {}", text, lowest, highest));
  }
  return number;
}

std::string as_utf8(std::string_view text) {
  using Json = nlohmann::json;
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

void require_text(std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })) return;
  if (std::ranges::any_of(text, is_control) || as_utf8(text) != text) {
    throw UsageError("expected UTF-8 text without control characters");
  }
}

std::string_view nearest_name(std::string_view text, const Names& names) {
  text = text.substr(0, 64);
  const auto distance = [&](std::string_view name) { return edit_distance(text, name); };
  const std::string_view nearest = std::ranges::min(names, {}, distance);
  return distance(nearest) <= 1 + text.size() / 3 ? nearest : std::string_view();
}

std::string csv_quoted(std::string_view text) {
  std::string cell = join(split(text, '"'), "\"\"");
  std::ranges::replace_if(cell, is_control, ' ');
  return fmt::format("\"{}{}\"", is_formula(cell) ? "'" : "", cell);
}

bool is_plain_cell(std::string_view text) {
  return !is_formula(text) && text.find_first_of(",\"") == text.npos &&
         std::ranges::none_of(text, is_control);
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./@%").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return std::string(word);
  return fmt::format("'{}'", join(split(word, '\''), R"('\'')"));
}

}  // namespace benchrnn
