// Host memory that shows what a kernel did outside it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "driver/data/regions.hpp"

namespace benchrnn {

// Which end of a buffer touches its guard. Between the other end and its guard lies a poisoned
// band.
enum class GuardedEnd : uint8_t { back, front };

struct BufferStyle {
  GuardedEnd guarded_end = GuardedEnd::back;
  std::byte poison{0xFF};  // NaN in every floating-point type
  // A timed buffer is on small pages, as an application's is. Others are on huge ones, if large.
  bool is_for_timing = false;
  size_t guard_bytes = 0;  // at least, on each side
  // Brings the front guard to within a page of the buffer, at the cost of two system calls.
  bool is_tight = false;
};

class Buffer {
 public:
  Buffer() = default;
  // The contents are left as they are found. Throws std::bad_alloc.
  Buffer(size_t bytes, size_t alignment, const BufferStyle& style);
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::byte poison() const { return poison_; }
  void fill_with_poison() const;
  [[nodiscard]] bool starts_with_poison() const;
  void poison_bands() const;
  [[nodiscard]] bool are_bands_intact() const;
  // Moves the buffer, which must not be tight, up against the guard before it.
  void move_to_front(bool keeps_contents);

  [[nodiscard]] uint64_t digest() const;
  // Remembers the contents.
  void seal() { seal_ = digest(); }
  // True too if it was never sealed.
  [[nodiscard]] bool is_as_sealed() const { return !seal_ || *seal_ == digest(); }

 private:
  [[nodiscard]] std::span<std::byte> band_before() const {
    return {region_.bytes.data() + closed_bytes_, bytes_.data()};
  }
  [[nodiscard]] std::span<std::byte> band_after() const {
    return region_.bytes.subspan(bytes_.data() - region_.bytes.data() + bytes_.size());
  }

  std::optional<uint64_t> seal_;
  Region region_;
  std::span<std::byte> bytes_;
  size_t closed_bytes_ = 0;  // at the region's start, added to the guard
  std::byte poison_{};
};

bool is_all(std::span<const std::byte> bytes, std::byte value);

}  // namespace benchrnn
