#include "driver/data/buffer.hpp"

#include <sys/mman.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "ref/pieces.hpp"

namespace benchrnn {
namespace {

// One call is cheaper than a fault for each page. Before Linux 5.14 it fails, and does no harm.
void populate(std::span<std::byte> pages) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack
  ref::in_pieces(std::ssize(pages), 2 << 20, [&](int64_t first, int64_t last) {
    madvise(pages.data() + first, last - first, kPopulateWrite);
  });
}

}  // namespace

Buffer::Buffer(size_t bytes, size_t alignment, const BufferStyle& style)
    : region_(take_region(bytes, style.guard_bytes, !style.is_for_timing)), poison_(style.poison) {
  const size_t last_place = (region_.bytes.size() - bytes) / alignment * alignment;
  bytes_ = region_.bytes.subspan(style.guarded_end == GuardedEnd::front ? 0 : last_place, bytes);
  const size_t slack = band_before().size() / page_size() * page_size();
  if (style.is_tight && slack > 0) {
    if (mprotect(region_.bytes.data(), slack, PROT_NONE) == 0) closed_bytes_ = slack;
  }
  if (style.is_for_timing) populate(region_.bytes);
  poison_bands();
}

void Buffer::poison_bands() const {
  for (const std::span band : {band_before(), band_after()})
    std::memset(band.data(), std::to_integer<int>(poison_), band.size());
}

void Buffer::move_to_front(bool keeps_contents) {
  if (keeps_contents) std::memmove(region_.bytes.data(), bytes_.data(), bytes_.size());
  bytes_ = region_.bytes.first(bytes_.size());
  poison_bands();
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(region_, other.region_);
  std::swap(bytes_, other.bytes_);
  std::swap(closed_bytes_, other.closed_bytes_);
  std::swap(poison_, other.poison_);
  std::swap(seal_, other.seal_);
  return *this;
}

Buffer::~Buffer() {
  if (closed_bytes_ > 0) mprotect(region_.bytes.data(), closed_bytes_, PROT_READ | PROT_WRITE);
  if (!region_.bytes.empty()) return_region(region_);
}

void Buffer::fill_with_poison() const {
  ref::in_pieces(std::ssize(bytes_), 4 << 20, [&](int64_t first, int64_t last) {
    std::memset(bytes_.data() + first, std::to_integer<int>(poison_), last - first);
  });
}

bool Buffer::starts_with_poison() const {
  return is_all(bytes_.first(std::min<size_t>(bytes_.size(), 64)), poison_);
}

bool Buffer::are_bands_intact() const {
  return is_all(band_before(), poison_) && is_all(band_after(), poison_);
}

uint64_t Buffer::digest() const {
  std::atomic<uint64_t> sum = 0;
  ref::in_pieces(std::ssize(bytes_), 1 << 20, [&](int64_t first, int64_t last) {
    sum +=
        XXH3_64bits(bytes_.data() + first, last - first) * (2 * static_cast<uint64_t>(first) + 1);
  });
  return sum;
}

bool is_all(std::span<const std::byte> bytes, std::byte value) {
  return bytes.empty() ||
         (bytes[0] == value && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace benchrnn
