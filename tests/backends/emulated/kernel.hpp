// The emulated kernel for one problem, with all that it keeps from one load or run to the next.
#pragma once

#include <optional>

#include "arithmetic.hpp"
#include "grid.hpp"
#include "snapshot.hpp"
#include "workspace.hpp"

namespace test_backend {

class Kernel {
 public:
  // `bug` may be null. `draw` gives its place.
  Kernel(const benchrnn_problem& problem, const Variant& variant, const Bug* bug, Draw draw);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel() = default;

  // `workspace` has Workspace::bytes() bytes.
  void load(const TensorViews& tensors, void* workspace);
  void run(benchrnn_pass pass);

 private:
  [[nodiscard]] TensorViews tensors_for(benchrnn_pass pass) const;

  benchrnn_problem problem_;  // as the kernel takes it to be
  bool overwrites_gradients_;
  PlantedBug bug_;
  Arithmetic arithmetic_;
  TensorViews tensors_;
  Workspace workspace_;
  // Only bugs use these two.
  std::optional<Snapshot> first_load_;
  FinalStates final_states_;
};

}  // namespace test_backend
