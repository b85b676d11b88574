#include "driver/run/session.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "driver/data/model_data.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/repro.hpp"
#include "driver/report/output_file.hpp"
#include "driver/report/stored_run.hpp"
#include "driver/run/header.hpp"
#include "driver/run/interruption.hpp"
#include "driver/run/known_failures.hpp"
#include "driver/run/prescan.hpp"
#include "driver/run/reports.hpp"
#include "driver/run/shrink.hpp"
#include "driver/worker/cost.hpp"

namespace benchrnn {
namespace {

// Results that wait for an earlier case's.
constexpr size_t kMostWaiting = 20'000;

StoredRun earlier_run(const RunSettings& settings, const RunHeader& header) {
  const std::string& path = settings.json_path;
  std::error_code missing;
  if (!settings.resume || std::filesystem::file_size(path, missing) == 0 || missing) return {};
  StoredRun run = read_stored_run(path);
  if (run.header.batch_digest != header.batch_digest || run.header.shard != header.shard ||
      run.header.shards != header.shards) {
    throw UsageError(path +
                     " holds a run of other cases; --resume needs the same problems, data, shard, "
                     "known failures, --fail-on-skip and --fail-on-mistrust");
  }
  if (run.header.libraries != header.libraries) {
    throw UsageError(path + " holds a run of another library or device; --resume needs the same");
  }
  return run;
}

std::optional<Result> verdict_without_backend(int64_t index, const Case& c) {
  if (index < c.start) return Result{.status = Status::skipped, .reason = "Skip-start option hit"};
  if (c.mode == Mode::list) return Result{.status = Status::listed};
  if (const std::string reason = node_skip_reason(c); !reason.empty())
    return Result{.status = Status::skipped, .reason = "Node not supported: " + reason};
  if (const std::string_view reason = c.invalidity(); !reason.empty()) {
    return Result{.status = Status::skipped, .reason = fmt::format("Invalid case: {}", reason)};
  }
  if (!c.lacks_activation()) return std::nullopt;
  return Result{.status = Status::invalid_arguments,
                .reason = "VANILLA_RNN needs --activation=RELU, TANH or LOGISTIC",
                .faults = {"input"}};
}

// --fail-on-skip and --fail-on-mistrust.
void fail_if_unjudged(Result& result, const RunSettings& settings) {
  const Case& c = *result.source;
  const bool is_excused = result.index < c.start || !c.invalidity().empty();
  const bool is_skipped = result.status == Status::skipped && settings.fail_on_skip && !is_excused;
  if (!is_skipped && !(result.status == Status::mistrusted && settings.fail_on_mistrust)) return;
  result.status = Status::failed;
  result.reason = (is_skipped ? "skipped: " : "mistrusted: ") + result.reason;
  result.faults = {is_skipped ? "skip" : "mistrust"};
}

class Session {
 public:
  explicit Session(Command& command)
      : command_(command),
        settings_(command.settings()),
        known_failures_(settings_),
        prescan_(prescan_cases(command)),
        pool_(settings_, risk_per_problem(std::max<int64_t>(command.timed_case_count(), 1))),
        libraries_(command, pool_),
        header_(
            make_header(command, prescan_.digest + known_failures_.digest(), libraries_, pool_)),
        earlier_(earlier_run(settings_, header_)),
        reports_(settings_, header_, command.input_files(), earlier_.bytes) {
    pool_.on_pause([&] {
      const double share = cost_done_ * static_cast<double>(settings_.shard.count) / prescan_.cost;
      reports_.pause(std::min(share, 1.0));
    });
  }

  int run() {
    try {
      run_cases();
      reports_.summary.failure_groups = shrink_failures(failures_, pool_, [&](Result& result) {
        known_failures_.apply(result, libraries_.of(*result.source));
      });
      return reports_.finish();
    } catch (const Interrupted& interruption) {
      report_waiting();
      finish_early();
      return 128 + interruption.signal;
    } catch (const ClosedPipe&) {
      finish_early();
      throw;
    }
  }

 private:
  struct FirstFailure {};

  void run_cases() {
    try {
      command_.for_each_case([&](int64_t index, const Case& c) { take(index, c); });
      pool_.drain();
    } catch (const FirstFailure&) {
      pool_.cancel();
      report_waiting();
      reports_.summary.incomplete_because = "--fail-fast stopped the run";
    }
  }

  // When a run ends early, reports the finished cases that were waiting for an earlier one.
  void report_waiting() {
    for (const auto& result : std::exchange(waiting_, {})) {
      if (result) reports_.add(*result);
    }
  }

  void finish_early() {
    reports_.summary.is_interrupted = true;
    reports_.finish();
  }

  void take(int64_t index, const Case& c) {
    stop_if_interrupted();
    const double cost = estimated_seconds(c);
    if (prescan_.sharder.assign(index, cost) != settings_.shard.number) return;
    if (waiting_.size() > kMostWaiting) pool_.drain();
    std::optional<Result>& place = waiting_.emplace_back();
    const auto source = std::make_shared<const Case>(c);
    if (auto stored = earlier_.results.extract(index)) {
      prescan_.cost -= cost * static_cast<double>(settings_.shard.count);
      return report_in_order(place, std::move(stored.mapped()), source);
    }
    std::vector<std::string> words = repro_words(c);
    auto deliver = [this, &place, index, cost, source,
                    repro = repro_line(c, words)](Result result) {
      cost_done_ += cost;
      result.index = index;
      result.repro = repro;
      result.source = source;
      complete(result);
      report_in_order(place, std::move(result), source);
    };
    if (auto result = verdict_without_backend(index, c)) return deliver(std::move(*result));
    if (!c.dump_directory.empty()) words.insert(words.begin(), "--dump=" + c.dump_directory);
    pool_.submit({source, std::move(words), std::move(deliver)});
  }

  void complete(Result& result) const {
    const Case& c = *result.source;
    result.name = c.name;
    result.cell = option_value(c, "alg");
    result.config = c.config->name;
    result.purpose = option_value(c, "prop");
    result.operations = c.problem.operations();
    if (result.status == Status::listed) result.shape = c.problem;
    if (result.is_timed()) result.problem = problem_line(c);
    note_sources(result);
    fail_if_unjudged(result, settings_);
    known_failures_.apply(result, libraries_.of(c));
  }

  // Adds a note if sizes, weights or outputs are not those that the user gave.
  void note_sources(Result& result) const {
    const Case& c = *result.source;
    if (result.status == Status::skipped) return;
    if (!c.note.empty()) result.add_note(c.note);
    if (const std::string names = generated_weights(c); !names.empty())
      result.add_note(
          fmt::format("has generated values for {}: the model has no constant for them", names));
    if (result.status == Status::passed && prescan_.replayed_dumps.contains(c.data_directory))
      result.add_note("computed its outputs anew; --backend=recorded judges those in the folder");
  }

  void report_in_order(std::optional<Result>& place, Result result,
                       const std::shared_ptr<const Case>& source) {
    if (settings_.shrink && can_shrink(result)) failures_.emplace_back(result).source = source;
    const bool ends_run = settings_.fail_fast && is_failure(result.status);
    place = std::move(result);
    for (; !waiting_.empty() && waiting_.front(); waiting_.pop_front())
      reports_.add(*waiting_.front());
    if (ends_run) throw FirstFailure();
  }

  Command& command_;
  const RunSettings& settings_;
  KnownFailures known_failures_;
  Prescan prescan_;
  Pool pool_;
  Libraries libraries_;
  RunHeader header_;
  StoredRun earlier_;
  Reports reports_;
  std::deque<std::optional<Result>> waiting_;  // in case order
  std::vector<Result> failures_;
  double cost_done_ = 0;
};

}  // namespace

int run_session(Command& command) { return Session(command).run(); }

}  // namespace benchrnn
