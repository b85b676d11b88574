#include "driver/options/descriptor.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "driver/model/usage_error.hpp"
#include "driver/options/words.hpp"

namespace benchrnn {
namespace {

[[noreturn]] void refuse(std::string_view problem) {
  throw UsageError(fmt::format(
      "{}; a problem reads like l1t10mb32sic512, with the fields l, t, mb, sic, slc, dhc, dic and "
      "last nNAME",
      problem));
}

}  // namespace

Descriptor read_descriptor(std::string_view word, const ref::Shape& known) {
  Descriptor descriptor;
  ref::Shape& shape = descriptor.shape;
  std::array<bool, kDimensions.size()> is_given{};
  while (!word.empty() && word.front() != 'n') {
    const auto* field = std::ranges::find_if(
        kDimensions, [&](const Dimension& dimension) { return word.starts_with(dimension.key); });
    if (field == kDimensions.end()) refuse(fmt::format("no field starts at '{}'", word));
    if (std::exchange(is_given[field - kDimensions.begin()], true)) {
      refuse(fmt::format("{} is given twice", field->key));
    }
    word.remove_prefix(field->key.size());
    const std::string_view digits = word.substr(0, word.find_first_not_of("-0123456789"));
    try {
      shape.*field->size = read_integer(digits, 1, kLargestDimension);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", field->key, error.what()));
    }
    word.remove_prefix(digits.size());
    if (word.starts_with('_')) word.remove_prefix(1);
  }
  for (size_t at = 0; at < kDimensions.size(); ++at) {
    const auto size = kDimensions[at].size;
    if (is_given[at] || known.*size == 0) continue;
    if (known.*size > kLargestDimension)
      throw UsageError(
          fmt::format("the data's {} is over {}", kDimensions[at].key, kLargestDimension));
    shape.*size = known.*size;
  }
  if (shape.state_channels == 0)
    shape.state_channels =
        known.output_channels > 0 ? known.output_channels : known.hidden_channels;
  if (shape.state_channels == 0) refuse("sic is missing");
  if (shape.input_channels == 0) shape.input_channels = shape.state_channels;
  if (shape.hidden_channels == 0) shape.hidden_channels = shape.state_channels;
  if (shape.output_channels == 0) shape.output_channels = shape.hidden_channels;
  if (!word.empty()) descriptor.name = word.substr(1);
  return descriptor;
}

std::string write_descriptor(const ref::Shape& shape, std::string_view name) {
  std::string word;
  for (const Dimension& dimension : kDimensions) {
    fmt::format_to(std::back_inserter(word), FMT_COMPILE("{}{}"), dimension.key,
                   shape.*dimension.size);
  }
  if (!name.empty()) word.append("n").append(name);
  return word;
}

bool is_ordinary_name(std::string_view name) {
  const bool is_quoted = name.size() > 1 && name.starts_with('"') && name.ends_with('"');
  if (is_quoted) name = name.substr(1, name.size() - 2);
  const std::string_view marks = is_quoted ? "_-+:./*" : "_-+:./";
  const auto is_ordinary = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || marks.find(letter) != marks.npos;
  };
  // A spreadsheet reads a leading sign as the start of a formula.
  return std::ranges::all_of(name, is_ordinary) && !name.starts_with('-') && !name.starts_with('+');
}

}  // namespace benchrnn
