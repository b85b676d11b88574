// Standard output. In a pipe it is benchdnn's plain lines; a terminal also gets colour and
// progress.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "driver/model/stopwatch.hpp"
#include "driver/report/lines.hpp"
#include "driver/report/output_file.hpp"
#include "driver/report/perf_line.hpp"
#include "driver/report/reporter.hpp"

namespace benchrnn {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string progress_bar(double share_done, int64_t failures, double seconds) {
  constexpr int kWidth = 24;
  const auto filled = static_cast<int>(share_done * kWidth);
  std::string bar = fmt::format("[{:#<{}}{:.<{}}] {:.0f}%, {} failed", "", filled, "",
                                kWidth - filled, 100 * share_done, failures);
  if (share_done < 0.005 || seconds < 1) return bar;
  const auto left = static_cast<int64_t>(seconds * (1 - share_done) / share_done);
  return bar + fmt::format(", about {}:{:02} left", left / 60, left % 60);
}

class TextReporter final : public Reporter {
 public:
  explicit TextReporter(RunSettings settings) : settings_(std::move(settings)) {}

  void report(const Result& result) override {
    failures_ += is_failure(result.status) ? 1 : 0;
    if (!result.source && !is_failure(result.status)) return;
    clear_progress();
    const int verbosity = result.source ? result.source->verbosity : 0;
    output_.write(verbosity > 0 ? detail_lines(result) : first_details(result));
    if (verbosity > 0 && !result.measured.implementation.empty()) {
      const Measurement& measured = result.measured;
      const std::string threads =
          measured.threads == 0 ? "" : fmt::format(" (threads: {})", measured.threads);
      output_.write(
          fmt::format("info: case {} ran on {}{}; its worst error is {:.3g} of the bound\n",
                      result.index, measured.implementation, threads, result.error_ratio));
    }
    if (result.status != Status::executed || !result.is_timed()) {
      // oneDNN's CI scripts take the line after this one for the verdict.
      if (verbosity > 0) output_.write("run: " + result.repro + '\n');
      output_.write(case_line(result, in_colour_));
    }
    if (result.is_timed() && result.source) report_time(result);
  }

  void pause(double share_done) override {
    if (is_terminal_) {
      clear_progress();
      output_.write(progress_bar(share_done, failures_, stopwatch_.seconds()));
      shows_progress_ = true;
    }
    output_.flush();
  }

  void finish(const Summary& summary) override {
    clear_progress();
    output_.write(summary_lines(summary, settings_, in_colour_, stopwatch_.seconds()));
    output_.flush();
  }

 private:
  // In full for the first few failures of each kind, which is one cell and one first fault.
  std::string first_details(const Result& result) {
    constexpr int kDetailedPerKind = 3;
    if (result.status == Status::known_failure) return {};
    std::string details = detail_lines(result);
    if (result.faults.empty() || details.empty()) return details;
    const int64_t earlier = failures_by_kind_[{result.cell, result.faults[0], result.known_bug}]++;
    if (earlier < kDetailedPerKind) return details;
    if (earlier > kDetailedPerKind) return {};
    return fmt::format("note: no more detail is printed for {} in {}; -v1 and --json have it all\n",
                       result.faults[0], result.cell);
  }

  void report_time(const Result& result) {
    if (!std::exchange(has_perf_header_, true))
      output_.write(perf_header(result.source->perf_template));
    output_.write(perf_line(result) + time_line(result));
    if (!result.is_compared()) return;
    output_.write(
        ratio_line(result.index, result.ratio,
                   fmt::format("{:.4g} ms against {:.4g} ms ({})", result.measured.time.median,
                               result.baseline.time.median, result.baseline.implementation)));
  }

  void clear_progress() {
    if (std::exchange(shows_progress_, false)) output_.write("\r\033[K");
  }

  RunSettings settings_;
  OutputFile output_;
  Stopwatch stopwatch_;
  bool is_terminal_ = isatty(STDOUT_FILENO) != 0 && environment("TERM") != "dumb";
  bool in_colour_ = is_terminal_ && environment("NO_COLOR").empty();
  bool shows_progress_ = false, has_perf_header_ = false;
  int64_t failures_ = 0;
  std::map<std::array<std::string, 3>, int64_t> failures_by_kind_;
};

}  // namespace

std::unique_ptr<Reporter> make_text_reporter(const RunSettings& settings) {
  return std::make_unique<TextReporter>(settings);
}

}  // namespace benchrnn
