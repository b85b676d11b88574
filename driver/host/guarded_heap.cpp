#include "driver/host/guarded_heap.hpp"

#include <dlfcn.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <new>

namespace benchrnn {
namespace {

constexpr size_t kPage = 4096;

struct Slot {
  std::atomic<void*> address = nullptr;
  Buffer* buffer = nullptr;
};

void* address_in(const Slot& slot) { return slot.address; }

// One thread's guarded allocations. Any thread may free them.
struct Heap {
  std::atomic<int> in_use = 0;
  std::atomic<bool> is_damaged = false;
  std::array<Slot, 8> slots;
};

// free() can reach nothing but globals, and may be called before and after their constructors run.
constinit std::array<Heap, kMostLoadingThreads> heaps;
constinit thread_local const BufferStyle* guarding = nullptr;
constinit thread_local Heap* guarded_heap = nullptr;

Heap& own_heap() { return heaps.at(omp_get_thread_num()); }

// Null if it cannot be guarded.
[[maybe_unused]] void* allocate_guarded(size_t alignment, size_t bytes) noexcept try {
  if (guarding == nullptr || bytes < kPage || alignment > kPage) return nullptr;
  auto& [in_use, is_damaged, slots] = *guarded_heap;
  auto* slot = std::ranges::find(slots, nullptr, address_in);
  if (slot == slots.end()) return nullptr;
  slot->buffer = new Buffer(bytes, alignment, *guarding);
  slot->buffer->fill_with_poison();
  ++in_use;
  return slot->address = slot->buffer->bytes().data();
} catch (const std::bad_alloc&) {
  return nullptr;
}

[[maybe_unused]] bool free_guarded(void* address) noexcept {
  if (address == nullptr) return false;
  for (auto& [in_use, is_damaged, slots] : heaps) {
    if (in_use.load(std::memory_order_relaxed) == 0) continue;
    auto* slot = std::ranges::find(slots, address, address_in);
    if (slot == slots.end()) continue;
    const Buffer* buffer = slot->buffer;
    slot->address = nullptr;
    --in_use;
    if (!buffer->are_bands_intact()) is_damaged = true;
    delete buffer;
    return true;
  }
  return false;
}

// The C library's function, or that of a preloaded allocator. Null in a call that the look-up
// itself makes.
template <class Function>
Function* next_definition(const char* name) noexcept {
  static constinit std::atomic<void*> next = nullptr;
  static constinit thread_local volatile bool is_looking = false;
  if (next.load(std::memory_order_relaxed) == nullptr && !is_looking) {
    is_looking = true;
    next = dlsym(RTLD_NEXT, name);
    is_looking = false;
  }
  return reinterpret_cast<Function*>(next.load(std::memory_order_relaxed));
}

}  // namespace

GuardedHeap::GuardedHeap(const BufferStyle& style) {
  guarding = &style;
  guarded_heap = &own_heap();
}

GuardedHeap::~GuardedHeap() { guarding = nullptr; }

bool take_heap_damage() {
  auto& [in_use, is_damaged, slots] = own_heap();
  for (const Slot& slot : slots) {
    if (slot.address == nullptr || slot.buffer->are_bands_intact()) continue;
    is_damaged = true;
    slot.buffer->poison_bands();
  }
  return is_damaged.exchange(false);
}

}  // namespace benchrnn

// AddressSanitizer replaces these itself, and guards as well.
#ifndef __SANITIZE_ADDRESS__
// NOLINTBEGIN(readability-*)
namespace {

using Allocate = int(void**, size_t, size_t);
using Free = void(void*);

// The first free() may be dlerror's, of its message, and a look-up there would free that twice.
[[gnu::constructor]] void look_up_early() { benchrnn::next_definition<Free>("free"); }

}  // namespace

extern "C" {

[[gnu::visibility("default")]] int posix_memalign(void** address, size_t alignment,
                                                  size_t bytes) noexcept {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* memory = benchrnn::allocate_guarded(alignment, bytes);
  if (memory == nullptr) {
    const auto next = benchrnn::next_definition<Allocate>("posix_memalign");
    return next == nullptr ? ENOMEM : next(address, alignment, bytes);
  }
  *address = memory;
  return 0;
}

[[gnu::visibility("default")]] void free(void* address) noexcept {
  if (benchrnn::free_guarded(address)) return;
  if (const auto next = benchrnn::next_definition<Free>("free")) next(address);
}
}
// NOLINTEND(readability-*)
#endif
