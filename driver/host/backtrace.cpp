#include "driver/host/backtrace.hpp"

#include <execinfo.h>
#include <fmt/format.h>
#include <link.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <span>

#include "driver/host/symbols.hpp"

namespace benchrnn {
namespace {

// The handler, and the kernel's return from it.
constexpr int kOwnFrames = 3;
// Every thread has this much stack above a call into a library.
constexpr size_t kStackWordsSearched = 256;

struct Code {
  uintptr_t address;
  const char* file = nullptr;  // null if no loaded file has code there
  uintptr_t base = 0;
};

Code find_code(uintptr_t address) {
  Code code{address};
  const auto visit = [](dl_phdr_info* file, size_t /*size*/, void* data) {
    Code& wanted = *static_cast<Code*>(data);
    for (const auto& segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
      const bool is_code = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
      if (!is_code || wanted.address - file->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
        continue;
      // The supervisor is the same program, which the loader leaves unnamed.
      wanted.file = *file->dlpi_name == 0 ? "/proc/self/exe" : file->dlpi_name;
      wanted.base = file->dlpi_addr;
    }
    return wanted.file == nullptr ? 0 : 1;
  };
  dl_iterate_phdr(visit, &code);
  return code;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
const uintptr_t* stack_pointer(const void* context) {
  const mcontext_t& registers = static_cast<const ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
  return reinterpret_cast<const uintptr_t*>(registers.gregs[REG_RSP]);
#else
  return reinterpret_cast<const uintptr_t*>(registers.sp);
#endif
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

void Backtrace::prepare() {
  void* frame = nullptr;
  backtrace(&frame, 1);
}

// Returns whether the address is in a loaded file. If not, a guess is dropped.
bool Backtrace::add(uintptr_t address, bool is_guess) {
  const Code code = find_code(address);
  if (count_ < frames_.size() && (code.file != nullptr || !is_guess)) {
    Frame& frame = frames_[count_++];
    if (code.file != nullptr) std::strncpy(frame.file.data(), code.file, frame.file.size() - 1);
    frame.offset = address - code.base;
    frame.is_guess = is_guess;
  }
  return code.file != nullptr;
}

[[gnu::no_sanitize_address]] void Backtrace::record(const void* context) {
  std::array<void*, kOwnFrames + std::tuple_size_v<decltype(frames_)>> addresses{};
  const int count = backtrace(addresses.data(), addresses.size());
  bool is_in_file = true;
  for (int at = kOwnFrames; at < count; ++at)
    is_in_file = add(reinterpret_cast<uintptr_t>(addresses[at]), false);
  if (is_in_file) return;
  // Generated code has no unwind tables. Its callers are among the code addresses on the stack.
  const uintptr_t* stack = stack_pointer(context);
  for (size_t at = 0; at < kStackWordsSearched; ++at) add(stack[at], true);
}

std::vector<std::string> Backtrace::lines() const {
  std::vector<std::string> lines;
  // A crashing worker may have written anything here.
  for (const Frame& frame : std::span(frames_).first(std::min(count_, frames_.size()))) {
    const std::string file(frame.file.data(), strnlen(frame.file.data(), frame.file.size()));
    if (file.empty()) {
      lines.push_back(fmt::format("generated code at {:#x}", frame.offset));
      continue;
    }
    // A return address may be the first byte after its function.
    const std::string function = function_at(file, frame.offset - (lines.empty() ? 0 : 1));
    if (frame.is_guess && function.empty()) continue;
    std::error_code gone;
    lines.push_back(fmt::format(
        "{}{} ({}+{:#x})", frame.is_guess ? "? " : "", function.empty() ? "unnamed" : function,
        std::filesystem::canonical(file, gone).filename().string(), frame.offset));
  }
  return lines;
}

}  // namespace benchrnn
