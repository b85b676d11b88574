#include "driver/run/shrink.hpp"

#include <algorithm>
#include <map>

#include "driver/options/repro.hpp"
#include "driver/run/simplify.hpp"

namespace benchrnn {
namespace {

// All failures shrink side by side, and share what they learn, since their paths soon meet.
class Shrinker {
 public:
  explicit Shrinker(Pool& pool) : pool_(pool) {}

  void add(const Failure& failure) {
    Case start = *failure.source;
    start.name.clear();
    start.dump_directory.clear();
    start.canonical = false;
    if (start.mode == Mode::check_and_time) start.mode = Mode::check;
    arrive(start, failure.fault, {failure.index});
  }

  std::vector<FailureGroup> run() {
    while (advance()) pool_.drain();
    // Searches can end at sizes of which neither is smaller in every way. They are one group.
    std::map<std::pair<std::string, std::string>, std::pair<double, FailureGroup>> by_options;
    for (const auto& [key, search] : searches_) {
      const auto& [repro, fault] = key;
      auto& [size, group] = by_options[{repro.substr(0, repro.rfind(' ')), fault}];
      if (group.cases.empty() || search.size < size) {
        size = search.size;
        group = {fault, repro, std::move(group.cases)};
      }
      group.cases.insert(group.cases.end(), search.cases.begin(), search.cases.end());
    }
    std::vector<FailureGroup> groups;
    for (auto& entry : by_options) {
      std::ranges::sort(groups.emplace_back(std::move(entry.second.second)).cases);
    }
    std::ranges::stable_sort(groups, std::greater(),
                             [](const FailureGroup& group) { return group.cases.size(); });
    return groups;
  }

 private:
  struct Search {
    std::vector<Case> untried;  // the next one last
    std::vector<int64_t> cases;
    double size = 0;
  };

  void arrive(const Case& at, const std::string& fault, const std::vector<int64_t>& cases) {
    const auto [entry, is_new] = searches_.try_emplace({repro_line(at), fault});
    Search& search = entry->second;
    search.cases.insert(search.cases.end(), cases.begin(), cases.end());
    if (!is_new) return;
    search.size = at.problem.operations();
    search.untried = simplifications(at);
    std::ranges::reverse(search.untried);
  }

  // Takes each search as far as the known outcomes allow. Returns whether any has further to go.
  bool advance() {
    std::vector<std::pair<Case, decltype(searches_)::node_type>> moved;
    std::vector<Task> asked;
    for (auto entry = searches_.begin(); entry != searches_.end();) {
      const auto current = entry++;
      if (auto simpler = next_failure(current->second, current->first.second, asked)) {
        moved.emplace_back(std::move(*simpler), searches_.extract(current));
      }
    }
    for (const auto& [at, node] : moved) arrive(at, node.key().second, node.mapped().cases);
    for (Task& task : asked) pool_.submit(std::move(task));
    return !moved.empty() || !asked.empty();
  }

  std::optional<Case> next_failure(Search& search, const std::string& fault,
                                   std::vector<Task>& asked) {
    for (; !search.untried.empty(); search.untried.pop_back()) {
      const Case& candidate = search.untried.back();
      const auto [entry, is_new] = outcomes_.try_emplace(repro_line(candidate));
      std::optional<std::string>& outcome = entry->second;
      if (is_new) {
        asked.push_back({std::make_shared<Case>(candidate), repro_words(candidate),
                         [&outcome](const Result& result) {
                           outcome = is_failure(result.status) ? result.faults[0] : "";
                         }});
      }
      if (!outcome) break;
      if (*outcome == fault) return candidate;
    }
    return std::nullopt;
  }

  Pool& pool_;
  std::map<std::pair<std::string, std::string>, Search> searches_;  // by repro line and fault
  std::map<std::string, std::optional<std::string>> outcomes_;      // the first fault, once known
};

}  // namespace

std::vector<FailureGroup> shrink_failures(const std::vector<Failure>& failures, Pool& pool) {
  Shrinker shrinker(pool);
  for (const Failure& failure : failures) shrinker.add(failure);
  return shrinker.run();
}

}  // namespace benchrnn
