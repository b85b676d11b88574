// A case as words. Workers get their cases this way, so a repro line always says all that ran.
#pragma once

#include <string>
#include <vector>

#include "driver/model/case.hpp"

namespace benchrnn {

// The options that differ from their defaults, --rnn, and the descriptor.
std::vector<std::string> repro_words(const Case& c);

// The words as a shell command's arguments.
std::string repro_line(const Case& c, const std::vector<std::string>& words);
inline std::string repro_line(const Case& c) { return repro_line(c, repro_words(c)); }

// The repro line without the options that say how, and on what, the problem is timed. Stored times
// are matched by it.
std::string problem_line(Case c);

// The reverse of repro_words.
Case case_from_words(const std::vector<std::string>& words);

}  // namespace benchrnn
