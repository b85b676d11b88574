// What a bug has to work with, once the wrapped backend has stored its correct results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "draw.hpp"
#include "region.hpp"
#include "tensor_table.hpp"
#include "tensor_view.hpp"
#include "trial.hpp"

namespace test_backend {

struct Site {
  [[nodiscard]] const TensorView& target() const { return tensors[id]; }
  [[nodiscard]] int axis(char letter) const { return axis_of(id, letter); }

  // One of `count` positions. The last, where tails go wrong, is favoured.
  int64_t position(int64_t count);
  Index element();

  // What a tensor holds for the value 0, and the rms of its values about that.
  [[nodiscard]] float zero(const TensorView& tensor) const;
  [[nodiscard]] float rms(const TensorView& tensor) const;

  // Runs the wrapped backend again with its problem and tensors altered by `alter`.
  [[nodiscard]] Snapshot rerun(
      const std::function<void(benchrnn_problem&, const Snapshot&)>& alter) const;
  // Passes off a rerun's outputs as the results.
  void adopt(const Snapshot& outputs) const;

  const benchrnn_problem& problem;  // as the driver asked for it
  const benchrnn_host& host;
  const TensorViews& tensors;    // the driver's
  const Snapshot& loaded;        // as they were before the run
  std::span<std::byte> scratch;  // from the host, for the bugs that ask for it
  int id;                        // of the target tensor
  unsigned spoiled_roles;        // the outputs that adopt() replaces
  Draw draw;
  int earlier_loads;
};

using Plant = std::function<void(Site&)>;

// The two tensors have the same type.
void copy_region(const TensorView& from, const TensorView& to, const Region& region);

}  // namespace test_backend
