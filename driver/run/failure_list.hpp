// A file of known failures. Each line is conditions, then " : " and the reason:
//
//     --alg=*AUGRU --prop=BWD_DW t>1 fails=diff_* : AUGRU's backward is not the derivative
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "driver/model/result.hpp"

namespace benchrnn {

class FailureList {
 public:
  // A case that has run, and the library that it ran on, as its backend describes that.
  struct Subject {
    const Result& result;
    const std::string& library;
  };
  using Condition = std::function<bool(const Subject&)>;

  FailureList() = default;
  // Throws a UsageError that names the line of a mistake.
  explicit FailureList(const std::filesystem::path& path);

  // The reason of the first line that covers a fault. Empty unless every fault is covered.
  [[nodiscard]] std::string reason_for_faults(const Subject& subject) const;
  // The reason of the first line by which the case should always fail, or empty.
  [[nodiscard]] std::string reason_to_fail(const Subject& subject) const;

  // Of the file, white space aside; empty if there is none.
  [[nodiscard]] const std::string& digest() const { return digest_; }

 private:
  struct Entry {
    std::vector<Condition> conditions;
    std::string faults = "*", reason;
    bool may_pass = false;

    [[nodiscard]] bool holds_for(const Subject& subject) const;
  };

  static Entry read_entry(std::string_view line);

  std::vector<Entry> entries_;
  std::string digest_;
};

}  // namespace benchrnn
