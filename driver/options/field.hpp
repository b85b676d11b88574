// How an option's value is read into a record and written back, for each kind of value.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "driver/options/words.hpp"

namespace benchrnn {

template <class Record>
struct Field {
  std::string values;  // for --help
  std::function<void(Record&, std::string_view)> read;
  std::function<std::string(const Record&)> write;
};

// Makes fields of one kind of record. `member` is anything that std::invoke turns into a reference.
template <class Record>
struct Fields {
  // The names stand for 0, 1, 2 and so on: of an enumeration, or false and true.
  static Field<Record> choice(auto member, const Names& names) {
    return {join(names, "|"),
            [=](Record& record, std::string_view text) {
              auto& value = std::invoke(member, record);
              value =
                  static_cast<std::remove_reference_t<decltype(value)>>(read_choice(text, names));
            },
            [=](const Record& record) {
              return std::string(names[static_cast<size_t>(std::invoke(member, record))]);
            }};
  }

  static Field<Record> boolean(auto member) { return convert("BOOL", member, read_boolean); }

  static Field<Record> integer(auto member, int64_t lowest, int64_t highest) {
    return convert("N", member,
                   [=](std::string_view text) { return read_integer(text, lowest, highest); });
  }

  static Field<Record> real(std::string values, auto member, double lowest, double highest) {
    return convert(std::move(values), member,
                   [=](std::string_view text) { return read_real(text, lowest, highest); });
  }

  static Field<Record> text(std::string values, auto member) {
    return convert(std::move(values), member, [](std::string_view text) { return text; });
  }

  static Field<Record> convert(std::string values, auto member, auto reader) {
    return {std::move(values),
            [=](Record& record, std::string_view text) {
              auto& value = std::invoke(member, record);
              value = static_cast<std::remove_reference_t<decltype(value)>>(reader(text));
            },
            [=](const Record& record) { return fmt::to_string(std::invoke(member, record)); }};
  }
};

}  // namespace benchrnn
