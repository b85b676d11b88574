#pragma once

#include <string>

namespace benchrnn {

// The distinct RNN problems of an ONEDNN_VERBOSE log, as the text of a batch file. Each is named
// after its number of calls, as in n"calls*12". Throws a UsageError if there is none.
std::string batch_from_verbose_log(const std::string& path);

}  // namespace benchrnn
