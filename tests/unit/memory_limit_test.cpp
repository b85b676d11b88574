#include "driver/data/memory_limit.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace benchrnn {
namespace {

TEST(Cgroup, PageCacheCountsAsRoom) {
  const auto group =
      std::filesystem::path(testing::TempDir()) / ("cgroup_" + std::to_string(getpid()));
  std::filesystem::create_directories(group);
  for (const char* name : {"memory.max", "memory.limit_in_bytes"})
    std::ofstream(group / name) << 1000;
  for (const char* name : {"memory.current", "memory.usage_in_bytes"})
    std::ofstream(group / name) << 990;
  std::ofstream(group / "memory.stat") << "anon 90\nshmem 100\ninactive_file 300\nactive_file 500\n"
                                          "total_inactive_file 200\ntotal_active_file 400\n";
  EXPECT_EQ(room_in_cgroup(group, 2), 810);
  EXPECT_EQ(room_in_cgroup(group, 1), 610);
  std::filesystem::remove_all(group);
}

}  // namespace
}  // namespace benchrnn
