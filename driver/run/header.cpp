#include "driver/run/header.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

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

}  // namespace

std::string describe_backend(const Case& c, Pool& pool) {
  Case probe = c;
  static_cast<ref::Shape&>(probe.problem) = {1, 1, 1, 1, 1, 1, 1};
  Result answer;
  pool.submit({std::make_shared<Case>(probe), repro_words(probe),
               [&](Result result) { answer = std::move(result); }, true});
  pool.drain();
  if (answer.status != Status::passed) throw UsageError("cannot use the backend: " + answer.reason);
  // Two builds of one library describe themselves alike.
  if (c.backend.find_first_of("/.") == std::string::npos) return answer.reason;
  return fmt::format("{} [{:08x}]", answer.reason, digest_of_file(c.backend) >> 32);
}

RunHeader make_header(const Command& command, const std::string& digest, Pool& pool) {
  const RunSettings& settings = command.settings();
  utsname system{};
  uname(&system);
  RunHeader header{.version = BENCHRNN_VERSION,
                   .host = system.nodename,
                   .processor = processor_name(),
                   .arguments = command.words(),
                   .threads = pool.threads(),
                   .seed = command.seed(),
                   .cases = command.case_count(),
                   .shard = settings.shard.number,
                   .shards = settings.shard.count,
                   .batch_digest = digest,
                   .has_baseline = !settings.against.empty(),
                   .max_slowdown_percent = settings.max_slowdown_percent};
  const auto add_library = [&](const std::string& library) {
    if (std::ranges::count(header.libraries, library) == 0) header.libraries.push_back(library);
  };
  for (Case target : command.targets()) {
    add_library(describe_backend(target, pool));
    if (settings.against.empty() || !target.is_timed()) continue;
    target.backend = settings.against;
    add_library("against " + describe_backend(target, pool));
  }
  return header;
}

}  // namespace benchrnn
