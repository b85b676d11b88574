#include "driver/data/buffer.hpp"

#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "driver/data/regions.hpp"
#include "ref/pieces.hpp"

namespace benchrnn {
namespace {

constexpr size_t kBand = 512;

}  // namespace

Buffer::Buffer(size_t bytes, size_t alignment, const BufferStyle& style)
    : region_(take_region(bytes + alignment + kBand, !style.is_for_timing)),
      poison_(style.poison),
      huge_pages_(!style.is_for_timing) {
  const size_t offset =
      style.guarded_end == GuardedEnd::front ? 0 : (region_.size() - bytes) / alignment * alignment;
  bytes_ = region_.subspan(offset, bytes);
  band_before_ = region_.first(offset).last(std::min(offset, kBand));
  band_after_ = region_.subspan(offset + bytes, std::min(region_.size() - offset - bytes, kBand));
  poison_bands();
}

void Buffer::poison_bands() const {
  std::ranges::fill(band_before_, poison_);
  std::ranges::fill(band_after_, poison_);
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(region_, other.region_);
  std::swap(bytes_, other.bytes_);
  std::swap(band_before_, other.band_before_);
  std::swap(band_after_, other.band_after_);
  std::swap(poison_, other.poison_);
  std::swap(seal_, other.seal_);
  std::swap(huge_pages_, other.huge_pages_);
  return *this;
}

Buffer::~Buffer() {
  if (!region_.empty()) return_region(region_, huge_pages_);
}

void Buffer::fill_with_poison() const {
  ref::in_pieces(std::ssize(bytes_), 4 << 20, [&](int64_t first, int64_t last) {
    std::memset(bytes_.data() + first, std::to_integer<int>(poison_), last - first);
  });
}

bool Buffer::are_bands_intact() const {
  return is_all(band_before_, poison_) && is_all(band_after_, poison_);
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
