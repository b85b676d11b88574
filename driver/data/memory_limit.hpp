// Whether a case fits in memory, decided before any of it is allocated.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "driver/model/case.hpp"

namespace benchrnn {

// Of the case's tensors. It cannot overflow, whatever the sizes.
double tensor_bytes(const Case& c);

// Of the tensors and the reference, on that many threads. The backend's own memory comes on top.
// A backend that is not stateless may need a second set of buffers.
double driver_bytes(const Case& c, int threads, bool is_stateless);

// What this process may still take: the machine's free memory, or less under a cgroup or ulimit.
double available_bytes();

// The same under the limit of the cgroup in that folder, whose version is 1 or 2.
double room_in_cgroup(const std::filesystem::path& group, int version);

// The reason of a skip. With nothing `available`, an allocation has failed.
std::string lack_of_memory(double needed, std::optional<double> available = {});

// Whether `ulimit -v` is in force. Guards then count as memory.
bool is_address_space_limited();

// Whether this process has less than half of the address space that it had at the first call. A
// library's caches can take the rest, and few libraries fail cleanly when it is gone.
bool is_short_of_address_space();

// How wide the guards around a case's buffers are. That is at least the largest buffer's size,
// unless `ulimit -v` leaves too little room beside the bytes that the case needs.
size_t guard_bytes(size_t largest_buffer, double needed_bytes);

}  // namespace benchrnn
