// Host memory that shows what a kernel did outside it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace benchrnn {

// Which end of a buffer touches a page that may not be read or written. The other has a poisoned
// band.
enum class GuardedEnd : uint8_t { back, front };

struct BufferStyle {
  GuardedEnd guarded_end = GuardedEnd::back;
  std::byte poison{0xFF};  // NaN in every floating-point type
  // Then on small pages, as an application has, though huge ones fill faster.
  bool is_for_timing = false;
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
  void poison_bands() const;
  [[nodiscard]] bool are_bands_intact() const;
  // Remembers the contents.
  void seal() { seal_ = digest(); }
  // True too if it was never sealed.
  [[nodiscard]] bool is_as_sealed() const { return !seal_ || *seal_ == digest(); }

 private:
  [[nodiscard]] uint64_t digest() const;

  std::optional<uint64_t> seal_;
  std::span<std::byte> region_, bytes_, band_before_, band_after_;
  std::byte poison_{};
  bool huge_pages_ = false;
};

bool is_all(std::span<const std::byte> bytes, std::byte value);

}  // namespace benchrnn
