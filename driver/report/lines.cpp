#include "driver/report/lines.hpp"

#include <fmt/color.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace benchrnn {
namespace {

std::string coloured(Status status) {
  using enum fmt::terminal_color;
  const bool is_doubtful = status == Status::mistrusted || status == Status::known_failure;
  if (status == Status::skipped || status == Status::listed) return std::string(name_of(status));
  return fmt::format(fg(is_failure(status) ? red
                        : is_doubtful      ? yellow
                                           : green),
                     "{}", name_of(status));
}

std::string section(std::string_view title, const std::string& body) {
  if (body.empty()) return {};
  const std::string rule(title.size() + 4, '=');
  return fmt::format("{0}\n= {1} =\n{0}\n{2}{0}\n", rule, title, body);
}

std::string counted(int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string counts_by_reason(const std::map<std::string, int64_t>& counts) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  std::string text;
  for (const auto& [reason, count] : sorted) text += fmt::format("{:>8}  {}\n", count, reason);
  return text;
}

std::string implementation_lines(const Summary& summary, const RunSettings& settings) {
  int64_t total = 0;
  size_t width = 0;
  for (const auto& [name, count] : summary.implementations) {
    total += count;
    width = std::max(width, name.size());
  }
  std::string table, csv = "benchdnn_summary,impl_names";
  for (const auto& [name, count] : summary.implementations) {
    table += fmt::format("| {:<56} |\n", fmt::format("{:>{}} : {} ({}%)", name, width, count,
                                                     (200 * count + total) / (2 * total)));
    const std::string cell = fmt::format("{}:{}", name, count);
    csv += ',' + (is_plain_cell(cell) ? cell : csv_quoted(cell));
  }
  return section("Implementation statistics (--summary=no-impl to disable)",
                 settings.lists_implementations ? table : "") +
         (settings.lists_implementations_as_csv && total > 0 ? csv + "\n" : "");
}

std::string failure_lines(const Summary& summary, bool in_colour) {
  std::string text;
  for (const Result& result : summary.first_failures) text += case_line(result, in_colour);
  const int64_t more = summary.failures() - std::ssize(summary.first_failures);
  if (more > 0) text += fmt::format("(... {} more cases ...)\n", more);
  return section("Failed cases summary (--summary=no-failures to disable)", text);
}

std::string tensor_lines(const std::vector<WrongTensor>& tensors) {
  std::string text;
  for (const WrongTensor& tensor : tensors) {
    text += fmt::format("[{}] {}{} of {} elements are off", tensor.tensor,
                        tensor.at_least ? "at least " : "", tensor.wrong, tensor.total);
    if (!tensor.first.empty()) text += ", first at " + tensor.first;
    if (tensor.norm_excess > 0) {
      text += fmt::format("; the rms error is up to {:.3g} times its bound", tensor.norm_excess);
    }
    if (tensor.bias_excess > 0) {
      text +=
          fmt::format("; the rounding is biased, by {:.3g} times its bound", tensor.bias_excess);
    }
    text += '\n';
    for (const WrongElement& element : tensor.worst) {
      text +=
          fmt::format("[{}]   {}: expected {:.9g}, got {:.9g}, allowed error {:.3g}\n",
                      tensor.tensor, element.place, element.expected, element.got, element.allowed);
    }
  }
  return text;
}

std::string group_lines(const std::vector<FailureGroup>& groups) {
  constexpr size_t kCasesNamed = 4;
  std::string text;
  for (const FailureGroup& group : groups) {
    const auto named = std::span(group.cases).first(std::min(group.cases.size(), kCasesNamed));
    text += fmt::format(
        "{:>6} x {} (case {}{}) {}: {}\n", group.cases.size(), group.fault, fmt::join(named, ", "),
        group.cases.size() > kCasesNamed ? ", ..." : "",
        group.has_fixed_sizes ? "(not shrunk: --data fixes the sizes) __REPRO" : "__SHRUNK",
        group.repro);
    text += tensor_lines(group.wrong_tensors);
    if (group.wrong_tensors.empty() && !group.reason.empty()) {
      text += fmt::format("[{}] {}{}{}\n", group.fault, group.reason,
                          group.place.empty() ? "" : ", ", group.place);
    }
  }
  return section("Failures, by the smallest case that fails the same way", text);
}

std::string count_line(const Summary& summary) {
  using enum Status;
  const int64_t known = summary.count(known_failure);
  return fmt::format(
      "tests:{} passed:{} skipped:{} mistrusted:{} unimplemented:{} invalid_arguments:{} failed:{} "
      "listed:{}{}\n",
      summary.tests(), summary.count(passed) + summary.count(executed) + summary.count(initialized),
      summary.count(skipped), summary.count(mistrusted), summary.count(unimplemented),
      summary.count(invalid_arguments), summary.failures(), summary.count(listed),
      known == 0 ? "" : fmt::format(" known_failures:{}", known));
}

}  // namespace

std::string case_line(const Result& result, bool in_colour) {
  std::string remarks = result.reason.empty() ? "" : " (" + result.reason + ")";
  if (!result.place.empty()) remarks += " (" + result.place + ")";
  int64_t wrong = 0, total = 0;
  for (const WrongTensor& tensor : result.wrong_tensors) {
    wrong += tensor.wrong;
    total += tensor.total;
  }
  if (wrong > 0) remarks += fmt::format(" (errors:{} total:{})", wrong, total);
  return fmt::format("{}:{}{} ({} ms) __REPRO: {}\n", result.index,
                     in_colour ? coloured(result.status) : std::string(name_of(result.status)),
                     remarks, static_cast<int64_t>(result.milliseconds), result.repro);
}

std::string detail_lines(const Result& result) {
  std::string text;
  for (const std::string& frame : result.backtrace) text += "[backtrace] " + frame + '\n';
  text += tensor_lines(result.wrong_tensors);
  if (result.explaining_activation_error > 0) {
    text += fmt::format(
        "note: a fast-math tanh or logistic would explain this. If the kernel has one, "
        "state its error: --activation-error={}\n",
        result.explaining_activation_error);
  }
  return result.note.empty() ? text
                             : text + fmt::format("note: case {} {}\n", result.index, result.note);
}

std::string time_line(const Result& result) {
  const Measurement& measured = result.measured;
  const Timing& time = measured.time;
  return fmt::format(
      "time: case {} median {:.4g} ms ({}: {:.4g} to {:.4g}), spread {:.1f}%, {} runs{}{}, "
      "workspace {} B, scratch {} B\n",
      result.index, time.median, estimate_median(time.samples, 0.05).is_bounded ? "95%" : "range",
      time.low, time.high, 100 * time.spread, time.runs, time.settled ? "" : ", NOT SETTLED",
      time.busy ? ", BUSY MACHINE" : "", measured.workspace_bytes, measured.scratch_bytes);
}

std::string ratio_line(int64_t index, const Estimate& ratio, std::string_view subject) {
  return fmt::format("ratio: case {} {} {:.4f} ({:.4f} to {:.4f}) {}{}\n", index,
                     name_of(judge_ratio(ratio)), ratio.median, ratio.low, ratio.high,
                     ratio.busy ? "(BUSY MACHINE) " : "", subject);
}

std::string ratio_summary(const Summary& summary) {
  if (summary.compared() == 0) return {};
  std::string text = fmt::format("compared:{}", summary.compared());
  for (size_t change = 0; change < summary.by_change.size(); ++change) {
    text += fmt::format(" {}:{}", name_of(Change(change)), summary.by_change[change]);
  }
  return text +
         fmt::format(" over_max_slowdown:{} geometric_mean_ratio:{:.4f}\n", summary.too_slow,
                     std::exp(summary.log_ratio_sum / static_cast<double>(summary.compared())));
}

std::string summary_lines(const Summary& summary, const RunSettings& settings, bool in_colour,
                          double seconds) {
  std::string text = implementation_lines(summary, settings) +
                     section("Skipped cases, by reason", counts_by_reason(summary.skips)) +
                     section("Known failures, by reason", counts_by_reason(summary.known_failures));
  if (settings.lists_failures) text += failure_lines(summary, in_colour);
  text += group_lines(summary.failure_groups);
  if (summary.unexpected_passes > 0) {
    text +=
        counted(summary.unexpected_passes, "known failure now passes", "known failures now pass") +
        "; see the notes\n";
  }
  if (summary.is_interrupted) text += "interrupted: these are the cases that had finished\n";
  if (!summary.incomplete_because.empty())
    text += "incomplete: " + summary.incomplete_because + "\n";
  if (summary.has_checked_nothing())
    text += "nothing was checked in full: no case passed or failed\n";
  if (summary.busy > 0) {
    text += counted(summary.busy, "time was", "times were") +
            " taken on a busy machine, and may be too long\n";
  }
  if (summary.unchecked > 0) {
    text += counted(summary.unchecked, "time is", "times are") +
            " of unchecked runs; --mode=CP checks their results\n";
  }
  if (summary.unsettled > 0)
    text += counted(summary.unsettled, "time", "times") + " never settled\n";
  text += ratio_summary(summary) + count_line(summary);
  if (summary.timed > 0) {
    text += fmt::format("total perf: min(ms):{:g} avg(ms):{:g}\n", summary.total_min_ms,
                        summary.total_mean_ms);
  }
  return text + fmt::format("total: {:.2f}s;\n", seconds);
}

}  // namespace benchrnn
