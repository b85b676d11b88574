#include "driver/run/prescan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "driver/arrays/data_set.hpp"
#include "driver/data/dump.hpp"
#include "driver/data/model_data.hpp"
#include "driver/data/user_data.hpp"
#include "driver/onnx/model.hpp"
#include "driver/options/repro.hpp"
#include "driver/report/perf_line.hpp"
#include "driver/run/digest.hpp"
#include "driver/run/interruption.hpp"
#include "driver/worker/cost.hpp"

namespace benchrnn {
namespace {

constexpr double kHeavySeconds = 0.02;

uint64_t digest_of_data(const std::string& path) {
  uint64_t sum = std::filesystem::is_regular_file(path) ? digest_of_file(path) : 0;
  for (const char* extension : {".npy", ".npz"}) {
    for (const std::filesystem::path& file : files_in(path, extension)) sum += digest_of_file(file);
  }
  return sum;
}

}  // namespace

Sharder::Sharder(int64_t shards) {
  for (int64_t shard = 1; shard <= shards; ++shard) loads_.emplace_back(0, shard);
}

void Sharder::preview(int64_t index, double cost) {
  if (loads_.size() > 1 && cost > kHeavySeconds) heavy_.emplace_back(cost, index);
}

int64_t Sharder::take_lightest(double cost) {
  std::ranges::pop_heap(loads_, std::greater());
  const int64_t shard = loads_.back().second;
  loads_.back().first += cost;
  std::ranges::push_heap(loads_, std::greater());
  return shard;
}

int64_t Sharder::assign(int64_t index, double cost) {
  std::ranges::sort(heavy_, std::greater());
  for (const auto& [weight, which] : std::exchange(heavy_, {}))
    placed_[which] = take_lightest(weight);
  const auto placed = placed_.extract(index);
  return placed ? placed.mapped() : take_lightest(cost);
}

Prescan prescan_cases(Command& command) {
  const RunSettings& settings = command.settings();
  Prescan prescan{Sharder(settings.shard.count), 0, {}};
  uint64_t digest = (settings.fail_on_skip ? 1 : 0) + (settings.fail_on_mistrust ? 2 : 0);
  std::set<std::string> data_paths, used_files;
  std::string perf_template = Case().perf_template;
  command.for_each_case([&](int64_t index, const Case& c) {
    stop_if_interrupted();
    if (c.perf_template != perf_template) check_perf_template(perf_template = c.perf_template);
    const double cost = estimated_seconds(c);
    prescan.cost += cost;
    prescan.sharder.preview(index, cost);
    if (c.mode != Mode::list && c.invalidity().empty() && node_skip_reason(c).empty()) {
      for (const std::string& name : check_folders(c)) used_files.insert(name);
      if (!c.data_directory.empty()) data_paths.insert(c.data_directory);
    }
    if (settings.json_path.empty()) return;
    digest = digest_of(repro_line(c) + (index < c.start ? " before --start" : ""), digest);
  });
  for (const std::string& path : data_paths) {
    const DataSet data(path);
    for (const std::string& name : data.candidates()) {
      if (!used_files.contains(name)) fmt::print(stderr, "warning: no case uses {}\n", name);
    }
    // A verdict on another backend must not be taken for one on these outputs.
    for (const ArrayFile& file : data.recorded()) {
      if (used_files.contains(file.name())) continue;
      if (!is_as_dumped(data, file)) {
        file.refuse(
            "no case would judge this output; add --backend=recorded, or take the file out of the "
            "folder");
      }
      prescan.replayed_dumps.insert(path);
    }
    if (!settings.json_path.empty()) digest += digest_of_data(path);
  }
  for (const std::string& model : command.onnx_models()) {
    if (settings.json_path.empty()) break;
    for (const auto& file : onnx::model_at(model).files) digest += digest_of_file(file);
  }
  prescan.digest = fmt::format("{:016x}", digest);
  return prescan;
}

}  // namespace benchrnn
