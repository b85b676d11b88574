// A bug, or none, in one problem.
#pragma once

#include <cstdint>

#include "bugs.hpp"
#include "draw.hpp"
#include "vector.hpp"

namespace test_backend {

class PlantedBug {
 public:
  PlantedBug(const Bug* bug, const benchrnn_problem& problem, Draw draw);

  void move_to(const Place& place) { here_ = place; }
  void move_to_gate(int64_t gate) { here_.gate = gate; }
  [[nodiscard]] const Place& place() const { return here_; }

  [[nodiscard]] bool acts(Hook hook) const {
    return bug_ != nullptr && bug_->hook == hook &&
           (bug_->scope == nullptr || bug_->scope(here_, drawn_, problem_));
  }

  [[nodiscard]] Vector at(Hook hook, Vector values, const Vector& related = {}) const {
    if (acts(hook)) edit(values, related);
    return values;
  }

 private:
  void edit(Vector& values, const Vector& related) const;

  const Bug* bug_;
  const benchrnn_problem& problem_;
  Place here_, drawn_;
  int64_t drawn_channel_;  // modulo the vector's size
};

}  // namespace test_backend
