// What a run found: plain records, which the reporters only render.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "driver/model/case.hpp"
#include "driver/model/times.hpp"

namespace benchrnn {

enum class Status : uint8_t {
  listed,
  initialized,
  executed,
  passed,
  skipped,
  mistrusted,
  known_failure,
  unimplemented,
  invalid_arguments,
  failed,
};

inline constexpr std::array<std::string_view, 10> kStatusNames{
    "LISTED",        "INITIALIZED",   "EXECUTED",          "PASSED", "SKIPPED", "MISTRUSTED",
    "KNOWN_FAILURE", "UNIMPLEMENTED", "INVALID_ARGUMENTS", "FAILED"};

inline std::string_view name_of(Status status) { return kStatusNames[static_cast<size_t>(status)]; }
inline bool is_failure(Status status) { return status >= Status::unimplemented; }

inline constexpr std::string_view kNoMemory = "Not enough RAM";

struct WrongElement {
  std::string place;  // such as "step 2, row 0, channel 5"
  double expected = 0, got = 0, allowed = 0;
  std::vector<int64_t> index;

  bool operator==(const WrongElement&) const = default;
};

struct WrongTensor {
  std::string tensor;
  int64_t wrong = 0, total = 0;
  bool at_least = false;   // not every element was counted
  double norm_excess = 0;  // the rms error over its bound, if beyond it
  double bias_excess = 0;  // likewise, the mean error away from zero
  std::string first;       // the first wrong step of a sequence, such as "step 2, row 0"
  std::vector<WrongElement> worst;
  std::vector<int64_t> first_index;  // of an element in that first step

  bool operator==(const WrongTensor&) const = default;
};

// What was run, and what it takes.
struct Measurement {
  std::string implementation;
  int threads = 0;  // that the passes had; 0 on a GPU
  int64_t workspace_bytes = 0, scratch_bytes = 0, input_bytes = 0, output_bytes = 0;
  double create_ms = 0, prepare_ms = 0, create_again_ms = 0, prepare_again_ms = 0;
  Timing time;

  bool operator==(const Measurement&) const = default;
};

struct Result {
  int64_t index = 0;
  Status status = Status::failed;
  std::string reason;
  std::string place;  // where a crash or a hang happened
  std::vector<std::string> backtrace;
  std::string repro;
  double milliseconds = 0;  // of the whole case
  // A word for each thing that is wrong, such as a tensor's name. The first says how the case
  // fails.
  std::vector<std::string> faults;
  std::vector<WrongTensor> wrong_tensors;
  double error_ratio = 0;                  // the worst error over its bound
  double explaining_activation_error = 0;  // an --activation-error under which nothing would fail
  Measurement measured, baseline;
  Estimate ratio;  // of the time over the baseline's
  std::string note;
  bool lacks_memory = false;    // so it was skipped, or had narrow guards
  std::string known_bug;        // of a failure that a shipped list covers: that list's reason
  bool is_from_timing = false;  // it failed only in its timed runs
  bool is_fixed = false;        // it passed, though the known failures list it

  // For readers of stored runs.
  std::string name, cell, config, purpose;
  std::string problem;  // of a timed case: see problem_line()
  double operations = 0;
  ref::Shape shape;  // of a listed case

  std::shared_ptr<const Case> source;  // not stored
  bool needs_new_worker = false;
  bool has_own_threads = false;  // in a backend's description: see BENCHRNN_OWN_THREADS

  // The text follows "case N", so it starts with a verb.
  void add_note(const std::string& text) { note += (note.empty() ? "" : "; it ") + text; }
  [[nodiscard]] bool is_timed() const { return measured.time.runs > 0; }
  [[nodiscard]] bool is_compared() const { return ratio.median > 0; }
};

inline constexpr int kReportRevision = 1;

// The first record of a stored run.
struct RunHeader {
  int schema = 1;
  int revision = 0;  // grows as fields are added within a schema
  std::string version, host, processor;
  std::vector<std::string> libraries, arguments;
  int threads = 0;
  uint64_t seed = 0;
  int64_t cases = 0;  // of all shards together
  int64_t shard = 1, shards = 1;
  std::string batch_digest;  // of the cases, their --data, and the options that decide verdicts
  bool has_baseline = false, fails_on_skip = false;
  double max_slowdown_percent = 0;
};

// Failures that shrink to the same case.
struct FailureGroup {
  std::string fault, repro;
  std::vector<int64_t> cases;
  // What is wrong with that case.
  std::string reason, place;
  std::vector<WrongTensor> wrong_tensors;
  bool has_fixed_sizes = false;  // by --data
};

}  // namespace benchrnn
