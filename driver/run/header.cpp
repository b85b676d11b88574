#include "driver/run/header.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

#include "driver/model/python_backend.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/repro.hpp"
#include "driver/run/digest.hpp"

namespace benchrnn {
namespace {

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name"))
      return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return {};
}

std::string ask_backend(const Case& c, Pool& pool) {
  Case probe = c;
  static_cast<ref::Shape&>(probe.problem) = {1, 1, 1, 1, 1, 1, 1};
  Result answer;
  pool.submit({std::make_shared<Case>(probe), repro_words(probe),
               [&](Result result) { answer = std::move(result); }, true});
  pool.drain();
  if (answer.status != Status::passed) throw UsageError("cannot use the backend: " + answer.reason);
  return answer.reason;
}

// Two builds of a library give the same description, so a hash of the file tells them apart.
std::string with_digest(const std::string& description, const Case& c) {
  if (c.backend.find_first_of("/.") == std::string::npos) return description;
  const std::string script = python_file_of(c.backend);
  return fmt::format("{} [{:08x}]", description,
                     digest_of_file(script.empty() ? c.backend : script) >> 32);
}

}  // namespace

std::string describe_backend(const Case& c, Pool& pool) {
  return with_digest(ask_backend(c, pool), c);
}

Libraries::Libraries(const Command& command, Pool& pool) {
  const auto add = [&](const std::string& library) {
    if (std::ranges::count(all_, library) == 0) all_.push_back(library);
  };
  for (Case target : command.targets()) {
    add(with_digest(by_target_.emplace_back(target, ask_backend(target, pool)).second, target));
    if (command.settings().against.empty() || !target.is_timed()) continue;
    target.backend = command.settings().against;
    add("against " + describe_backend(target, pool));
  }
}

std::string Libraries::of(const Case& c) const {
  for (const auto& [target, description] : by_target_) {
    if (target.backend == c.backend && target.device().is_gpu == c.device().is_gpu &&
        target.device().index == c.device().index) {
      return description;
    }
  }
  return {};
}

RunHeader make_header(const Command& command, const std::string& digest, const Libraries& libraries,
                      const Pool& pool) {
  const RunSettings& settings = command.settings();
  utsname system{};
  uname(&system);
  return {.revision = kReportRevision,
          .version = BENCHRNN_VERSION,
          .host = system.nodename,
          .processor = processor_name(),
          .libraries = libraries.all(),
          .arguments = command.words(),
          .threads = pool.threads(),
          .seed = command.seed(),
          .cases = command.case_count(),
          .shard = settings.shard.number,
          .shards = settings.shard.count,
          .batch_digest = digest,
          .has_baseline = !settings.against.empty(),
          .fails_on_skip = settings.fail_on_skip,
          .max_slowdown_percent = settings.max_slowdown_percent};
}

}  // namespace benchrnn
