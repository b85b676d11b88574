// A libFuzzer target for everything that reads users' text. Each reader must return or throw a
// UsageError, and a case's repro words must parse back to it.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "driver/arrays/npy.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/onnx/model.hpp"
#include "driver/options/command.hpp"
#include "driver/options/repro.hpp"
#include "driver/report/stored_run.hpp"
#include "driver/run/failure_list.hpp"

namespace {

using namespace benchrnn;

void read_command(const std::string& word) {
  Command command({word});
  if (command.case_count() > 200) return;
  command.for_each_case([](int64_t /*index*/, const Case& c) {
    const auto words = repro_words(c);
    if (c.invalidity().empty() && repro_words(case_from_words(words)) != words) std::abort();
  });
}

// The first and the last line of each constant.
void read_onnx(const std::string& path) {
  const onnx::Model model = onnx::read_model(path);
  for (const onnx::RecurrentNode& node : model.nodes) {
    if (!node.skip_reason.empty() || node.problem.hidden_channels > 1000) continue;
    std::vector<double> values(node.problem.hidden_channels);
    for (const ref::Tensor tensor : ref::kTensors) {
      if (!is_present(tensor, node.problem) || !node.has(tensor)) continue;
      ref::Index last = dims_of(tensor, node.problem);
      for (int64_t& size : last) size = std::max<int64_t>(size - 1, 0);
      node.read(tensor, node.problem.cell, {}, values);
      node.read(tensor, node.problem.cell, last, values);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("input", 0);
  static const std::string path = "/proc/self/fd/" + std::to_string(file);
  // The input may name no other file, and no pattern: regcomp can take any time on its own.
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const char* word : {"batch", "from-verbose", "from-onnx", "onnx-node", "data", "match"}) {
    if (text.find(word) != std::string_view::npos) return -1;
  }
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size))
    std::abort();
  const std::initializer_list<void (*)()> readers{
      [] { read_command("--batch=" + path); },
      [] { read_command("--from-verbose=" + path); },
      [] { const FailureList read(path); },
      [] { read_stored_run(path); },
      [] { std::ignore = NpyReader({path}).read_all(); },
      [] { read_onnx(path); }};
  for (const auto read : readers) {
    try {
      read();
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
    }
  }
  return 0;
}
