#include "driver/options/command.hpp"

#include <algorithm>
#include <utility>

#include "driver/model/usage_error.hpp"
#include "driver/onnx/model.hpp"
#include "driver/options/pattern.hpp"
#include "driver/options/repro.hpp"

namespace benchrnn {
namespace {

constexpr double kMostCases = 1e8;

// Applies --match and --repeats-per-prb.
void expand_selected(const CaseGroup& group, const CaseVisitor& visit) {
  std::optional<Pattern> pattern;
  group.expand([&](const Case& c) {
    if (!c.match.empty() && !pattern) pattern.emplace(c.match);
    if (pattern && !pattern->is_in(repro_line(c))) return;
    for (int64_t repeat = 0; repeat < c.repeats; ++repeat) visit(c);
  });
}

bool is_same_target(const Case& left, const Case& right) {
  return left.backend == right.backend && left.device().is_gpu == right.device().is_gpu &&
         left.device().index == right.device().index && left.isa_hints == right.isa_hints &&
         left.is_timed() == right.is_timed();
}

}  // namespace

Command::Command(std::vector<std::string> words) : words_(std::move(words)) {
  settings_ =
      read_arguments(words_, files_, [&](const CaseGroup& group) { count_and_check(group); });
  if (!settings_.help && !settings_.version) check_run();
}

void Command::count_and_check(const CaseGroup& group) {
  Case first = group.settings.first_case();
  if (!std::exchange(has_problem_, true)) seed_ = first.seed;
  const double most = group.size * static_cast<double>(first.repeats);
  if (static_cast<double>(case_count_) + most > kMostCases) {
    throw UsageError("a run is limited to 100,000,000 cases; shorten the lists in force");
  }
  auto count = static_cast<int64_t>(most);
  if (!first.match.empty()) {
    count = 0;
    expand_selected(group, [&](const Case& /*c*/) { ++count; });
  }
  case_count_ += count;
  if (!first.onnx_model.empty()) onnx_models_.insert(first.onnx_model);
  if (count == 0 || first.mode == Mode::list) return;
  if (first.is_timed()) timed_cases_ += count;

  if (!first.data_directory.empty() && !std::filesystem::exists(first.data_directory)) {
    throw UsageError(fmt::format("--data={} is no folder or archive", first.data_directory));
  }
  if (!first.dump_directory.empty()) {
    const std::string folder =
        std::filesystem::weakly_canonical(std::filesystem::absolute(first.dump_directory)) / "";
    if (count > 1 || std::ranges::count(dump_directories_, folder) > 0) {
      throw UsageError("--dump holds one case; give each case a folder of its own");
    }
    if (!first.is_checked()) throw UsageError("--dump needs --mode=C or --mode=CP");
    dump_directories_.push_back(folder);
  }
  const CaseOption& backend = *find_case_option("backend");
  for (size_t item = 0; item == 0 || item < group.settings.items(backend).size(); ++item) {
    if (item > 0) group.settings.apply(backend, item, first);
    if (!first.device().is_gpu && (first.backend == "cudnn" || first.backend == "native")) {
      throw UsageError(fmt::format("--backend={} needs --engine=gpu", first.backend));
    }
    const auto is_same = [&](const Case& target) { return is_same_target(target, first); };
    if (std::ranges::none_of(targets_, is_same)) targets_.push_back(first);
  }
}

void Command::check_run() const {
  const RunSettings& run = settings_;
  if (run.fail_on_fixed && run.known_failures_path.empty())
    throw UsageError("--fail-on-fixed needs --known-failures");
  if (run.merge || run.compare) {
    if (has_problem_ || (run.merge && run.compare) || run.resume) {
      throw UsageError("--merge and --compare only read stored runs; give them no other work");
    }
    if (run.fail_on_skip || run.fail_on_mistrust || run.shrink ||
        !run.known_failures_path.empty() || !run.against.empty() || run.shard.count > 1) {
      throw UsageError(
          "--fail-on-skip, --fail-on-mistrust, --known-failures, --shrink, --against and --shard "
          "act as cases run; give them to those runs");
    }
    if (run.compare && !(run.json_path.empty() && run.junit_path.empty())) {
      throw UsageError("--compare only prints; for --json or --junit, time with --against");
    }
    if (run.compare && run.stored_runs.size() != 2) {
      throw UsageError("expected --compare OLD.json NEW.json");
    }
    if (run.stored_runs.empty()) throw UsageError("expected --merge SHARD.json...");
    return;
  }
  if (!has_problem_) {
    throw UsageError("no problem was given; try l1t10mb32sic512, --batch=smoke or --help");
  }
  if (case_count_ == 0) throw UsageError("--match matches no case; --mode=L lists them");
  if (run.resume && run.json_path.empty()) throw UsageError("--resume needs --json=FILE");
  if (run.against == "recorded")
    throw UsageError("--against compares times, and recorded has none");
  if (!run.against.empty() && timed_cases_ == 0) {
    throw UsageError("--against compares times; put --mode=P or --mode=CP before the problems");
  }
}

std::vector<std::string> Command::input_files() const {
  std::vector<std::string> paths;
  for (const auto& entry : files_) paths.push_back(entry.first);
  for (const Case& target : targets_) paths.push_back(target.backend);
  for (const std::string& model : onnx_models_)
    std::ranges::copy(onnx::model_at(model).files, std::back_inserter(paths));
  paths.push_back(settings_.against);
  paths.push_back(settings_.known_failures_path);
  std::erase(paths, "");
  return paths;
}

void Command::for_each_case(const std::function<void(int64_t index, const Case&)>& visit) {
  int64_t index = 0;
  read_arguments(words_, files_, [&](const CaseGroup& group) {
    expand_selected(group, [&](const Case& c) { visit(index++, c); });
  });
}

}  // namespace benchrnn
