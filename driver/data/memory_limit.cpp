#include "driver/data/memory_limit.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>
#include <limits>

#include "driver/data/regions.hpp"
#include "driver/model/result.hpp"
#include "ref/tape.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr double kMostGradientCheckBytes = 300e6;
constexpr size_t kUsualGuard = size_t{64} << 20;
// Two for each of a case's buffers, of which it may have two sets and a backend's copies.
constexpr double kMostGuards = 8 * ref::kTensorCount;

// The number after the word `key`, or the file's first if there is no key.
double number_in(const fs::path& path, std::string_view key, double otherwise) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  double number = 0;
  return file >> number ? number : otherwise;
}

struct CgroupFiles {
  std::string_view controller, mount, limit, usage;
  // The page cache, in use or not. Files in tmpfs, which cannot be dropped, are in neither.
  std::array<std::string_view, 2> reclaimable;
};

constexpr std::array<CgroupFiles, 2> kCgroupVersions{{
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file", "active_file"}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file", "total_active_file"}},
}};

double room_in(const fs::path& group, const CgroupFiles& files) {
  double room =
      number_in(group / files.limit, "", kUnlimited) - number_in(group / files.usage, "", 0);
  for (const std::string_view key : files.reclaimable)
    room += number_in(group / "memory.stat", key, 0);
  return room;
}

double room_in_cgroups() {
  double room = kUnlimited;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    for (const CgroupFiles& files : kCgroupVersions) {
      const size_t at = line.find(files.controller);
      if (at == std::string::npos) continue;
      // Every ancestor's limit holds too.
      fs::path group = files.mount;
      room = std::min(room, room_in(group, files));
      for (const fs::path& part :
           fs::path(line.substr(at + files.controller.size())).relative_path()) {
        room = std::min(room, room_in(group /= part, files));
      }
    }
  }
  return room;
}

double address_space_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  return static_cast<double>(limit.rlim_cur);
}

double room_in_address_space() {
  if (!is_address_space_limited()) return kUnlimited;
  return address_space_limit() - 1024 * number_in("/proc/self/status", "VmSize:", 0);
}

}  // namespace

double tensor_bytes(const Case& c) {
  double total = 0;
  for (const ref::Tensor tensor : ref::kTensors) {
    if (!is_present(tensor, c.problem)) continue;
    auto bytes = static_cast<double>(format_of(c.config->type_of(tensor)).bytes);
    for (const int64_t size : dims_of(tensor, c.problem)) {
      bytes *= static_cast<double>(std::max<int64_t>(size, 1));
    }
    total += bytes;
  }
  return total;
}

double driver_bytes(const Case& c, int threads, bool is_stateless) {
  const ref::Problem& problem = c.problem;
  const double tensors = tensor_bytes(c);
  const bool runs_twice = c.mode == Mode::bitwise || c.rerun == Rerun::always ||
                          (c.is_checked() && c.rerun == Rerun::small && !is_stateless);
  double total = tensors * (runs_twice ? 2 : 1);
  if (!c.is_checked()) return total;
  // The timed runs' gradients are checked on a copy.
  if (c.is_timed() && problem.is_backward()) total += tensors;
  // A dump holds every output in f64, and the parameters' gradients twice.
  if (!c.dump_directory.empty()) total += 4 * tensors;
  // The tape grows in step with the layers, so two small ones give its size.
  ref::Problem shallow = problem;
  shallow.layers = std::min<int64_t>(problem.layers, 2);
  const auto first_layers = static_cast<double>(ref::Tape::bytes_for(shallow));
  const auto others = static_cast<double>(problem.layers - shallow.layers++);
  const double per_layer = static_cast<double>(ref::Tape::bytes_for(shallow)) - first_layers;
  const double tape = first_layers + (per_layer + 4096) * others;
  // The checker's second look at a row keeps a bound for each of its outputs.
  const double channels =
      static_cast<double>(problem.directions() * problem.output_channels + problem.input_channels);
  const double second_look = 8 * static_cast<double>(problem.steps) * channels;
  if (problem.is_backward()) total += std::min(kMostGradientCheckBytes, 8 * tensors);
  return total +
         (tape + second_look) * static_cast<double>(std::min<int64_t>(threads, problem.batch));
}

double available_bytes() {
  const double machine = 1024 * number_in("/proc/meminfo", "MemAvailable:", kUnlimited);
  return std::min({machine, room_in_cgroups(), room_in_address_space()}) +
         static_cast<double>(idle_region_bytes());
}

double room_in_cgroup(const fs::path& group, int version) {
  return room_in(group, kCgroupVersions[version == 2 ? 0 : 1]);
}

std::string lack_of_memory(double needed, std::optional<double> available) {
  if (!available)
    return fmt::format("{}: needs {:.3g} GB or more, and ran out", kNoMemory, needed / 1e9);
  return fmt::format("{}: needs {:.3g} GB, and {:.3g} GB is free", kNoMemory, needed / 1e9,
                     *available / 1e9);
}

bool is_address_space_limited() {
  static const bool is_limited = address_space_limit() != kUnlimited;
  return is_limited;
}

bool is_short_of_address_space() {
  static const double at_first = room_in_address_space();
  return room_in_address_space() < at_first / 2;
}

size_t guard_bytes(size_t largest_buffer, double needed_bytes) {
  // One width for all small cases lets them use the same regions.
  if (!is_address_space_limited()) return std::max(std::bit_ceil(largest_buffer), kUsualGuard);
  const double spare = std::max(room_in_address_space() - needed_bytes, 0.0);
  return std::min(std::bit_ceil(largest_buffer),
                  std::bit_floor(static_cast<size_t>(spare / kMostGuards)));
}

}  // namespace benchrnn
