#include "driver/run/shrink.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "driver/options/descriptor.hpp"
#include "driver/options/repro.hpp"
#include "driver/run/simplify.hpp"

namespace benchrnn {
namespace {

// What two failures have in common if they fail the same way.
struct Symptom {
  std::string fault, known_bug;
  std::string message;  // of a fault that is no wrong tensor, without its numbers

  auto operator<=>(const Symptom&) const = default;
};

Symptom symptom_of(const Result& result) {
  if (!can_shrink(result)) return {};
  std::string message = result.wrong_tensors.empty() ? result.reason + result.place : "";
  std::erase_if(message, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return {result.faults[0], result.known_bug, message};
}

// Two searches for one bug can end at different seeds or sizes, so those are ignored. But failures
// that need different dimensions to be over 1 count as different bugs.
bool is_same_bug(const Result& left, const Result& right) {
  Case alike = *right.source;
  const ref::Shape& shape = left.source->problem;
  const bool shares_dimension = std::ranges::any_of(kDimensions, [&](const Dimension& dimension) {
    return shape.*dimension.size > 1 && alike.problem.*dimension.size > 1;
  });
  if (!shares_dimension && shape != alike.problem) return false;
  static_cast<ref::Shape&>(alike.problem) = shape;
  alike.seed = left.source->seed;
  if (repro_words(alike) != repro_words(*left.source)) return false;
  Symptom symptom = symptom_of(right);
  if (std::ranges::find_first_of(left.faults, right.faults) != left.faults.end())
    symptom.fault = left.faults[0];
  return symptom == symptom_of(left);
}

// Shrinks all failures at once, with one cache of results, since they soon reach the same cases.
class Shrinker {
 public:
  Shrinker(Pool& pool, const std::function<void(Result&)>& mark_known)
      : pool_(pool), mark_known_(mark_known) {}

  void add(Result failure) {
    Case start = *failure.source;
    start.name.clear();
    start.dump_directory.clear();
    start.canonical = false;
    if (start.mode == Mode::check_and_time && !failure.is_from_timing) start.mode = Mode::check;
    failure.source = std::make_shared<Case>(start);
    arrive(failure, {failure.index});
  }

  std::vector<FailureGroup> run() {
    while (advance()) pool_.drain();
    std::vector<Search*> ends;
    for (auto& entry : searches_) ends.push_back(&entry.second);
    std::ranges::stable_sort(
        ends, {}, [](const Search* end) { return end->at.source->problem.operations(); });
    std::vector<Search*> smallest;
    for (Search* end : ends) {
      const auto same = std::ranges::find_if(
          smallest, [&](const Search* other) { return is_same_bug(other->at, end->at); });
      if (same == smallest.end()) {
        smallest.push_back(end);
      } else {
        (*same)->cases.insert((*same)->cases.end(), end->cases.begin(), end->cases.end());
      }
    }
    std::vector<FailureGroup> groups;
    for (Search* end : smallest) {
      const Result& at = end->at;
      std::ranges::sort(end->cases);
      groups.push_back({at.faults[0], repro_line(*at.source), end->cases, at.reason, at.place,
                        at.wrong_tensors, !at.source->data_directory.empty()});
    }
    std::ranges::stable_sort(groups, std::greater(),
                             [](const FailureGroup& group) { return group.cases.size(); });
    return groups;
  }

 private:
  struct Search {
    Result at;                            // the simplest failure so far
    std::vector<Simplification> untried;  // the next one last
    std::vector<int64_t> cases;
  };

  void arrive(const Result& at, const std::vector<int64_t>& cases) {
    const auto [entry, is_new] = searches_.try_emplace({repro_line(*at.source), symptom_of(at)});
    Search& search = entry->second;
    search.cases.insert(search.cases.end(), cases.begin(), cases.end());
    if (!is_new) return;
    search.at = at;
    search.untried = simplifications(*at.source);
    std::ranges::reverse(search.untried);
  }

  // Takes each search as far as the known outcomes allow. Returns whether any has further to go.
  bool advance() {
    std::vector<std::pair<const Result*, decltype(searches_)::node_type>> moved;
    for (auto entry = searches_.begin(); entry != searches_.end();) {
      const auto current = entry++;
      if (const Result* simpler = next_failure(current->second, current->first.second))
        moved.emplace_back(simpler, searches_.extract(current));
    }
    for (const auto& [at, node] : moved) arrive(*at, node.mapped().cases);
    const bool has_more = !moved.empty() || !asked_.empty();
    for (Task& task : std::exchange(asked_, {})) pool_.submit(std::move(task));
    return has_more;
  }

  // Null until it is known.
  const Result* outcome_of(const Case& c) {
    const auto [entry, is_new] = outcomes_.try_emplace(repro_line(c));
    std::optional<Result>& outcome = entry->second;
    if (is_new) {
      const auto source = std::make_shared<const Case>(c);
      asked_.push_back({source, repro_words(c), [this, source, &outcome](Result result) {
                          result.source = source;
                          if (is_failure(result.status)) mark_known_(result);
                          outcome = std::move(result);
                        }});
    }
    return outcome ? &*outcome : nullptr;
  }

  // Whether a control fails the same way, or none can run. Empty until it is known.
  std::optional<bool> is_confirmed(const Simplification& step, const Symptom& symptom) {
    bool has_run = false;
    for (const Case& control : step.controls) {
      const Result* outcome = outcome_of(control);
      if (outcome == nullptr) return std::nullopt;
      if (symptom_of(*outcome) == symptom) return true;
      has_run = has_run || outcome->status != Status::skipped;
    }
    return !has_run;
  }

  const Result* next_failure(Search& search, const Symptom& symptom) {
    for (; !search.untried.empty(); search.untried.pop_back()) {
      const Result* outcome = outcome_of(search.untried.back().simpler);
      if (outcome == nullptr) break;
      if (symptom_of(*outcome) != symptom) continue;
      const std::optional<bool> confirmed = is_confirmed(search.untried.back(), symptom);
      if (!confirmed) break;
      if (*confirmed) return outcome;
    }
    return nullptr;
  }

  Pool& pool_;
  const std::function<void(Result&)>& mark_known_;
  std::map<std::pair<std::string, Symptom>, Search> searches_;  // by repro line and symptom
  std::map<std::string, std::optional<Result>> outcomes_;       // by repro line
  std::vector<Task> asked_;
};

}  // namespace

bool can_shrink(const Result& result) {
  if (!is_failure(result.status) || result.faults.empty()) return false;
  // Recorded outputs are those of one problem, and any other would fail on them.
  if (result.measured.implementation == "recorded") return false;
  return std::ranges::count(Names{"input", "skip", "mistrust"}, result.faults[0]) == 0;
}

std::vector<FailureGroup> shrink_failures(const std::vector<Result>& failures, Pool& pool,
                                          const std::function<void(Result&)>& mark_known) {
  Shrinker shrinker(pool, mark_known);
  for (const Result& failure : failures) shrinker.add(failure);
  return shrinker.run();
}

}  // namespace benchrnn
