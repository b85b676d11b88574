// --known-failures. Each line is conditions, then " : " and the reason:
//
//     --alg=*AUGRU --prop=BWD_DW t>1 fails=diff_* : AUGRU's backward is not the derivative
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/model/result.hpp"

namespace benchrnn {

class KnownFailures {
 public:
  KnownFailures() = default;
  // Throws a UsageError that names the line of a mistake.
  explicit KnownFailures(const std::string& name);

  // A failure becomes known only if each of its faults is. A listed case that passed gets a note,
  // unless it fails only `sometimes`.
  void apply(Result& result) const;

  // Of the file, white space aside; empty if there is none.
  [[nodiscard]] const std::string& digest() const { return digest_; }

 private:
  struct Entry {
    std::vector<std::function<bool(const Result&)>> conditions;
    std::string faults = "*", reason;
    bool may_pass = false;
  };

  static Entry read_entry(std::string_view line);

  std::vector<Entry> entries_;
  std::string digest_;
};

}  // namespace benchrnn
