// Which rows and draws share a block of lanes.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "driver/check/kinks.hpp"
#include "ref/block.hpp"
#include "ref/model.hpp"

namespace benchrnn {

// By row.
using Decisions = std::map<int64_t, KinkDecisions>;

int64_t narrowest_width(const ref::Problem& problem);

class Planner {
 public:
  Planner(const ref::Model& model, const Decisions& decisions)
      : model_(model), decisions_(decisions) {}

  // Every row once, and draws for a few of the longest.
  [[nodiscard]] std::vector<ref::Block> first_look() const;
  // Every row, each with three draws.
  [[nodiscard]] std::vector<ref::Block> thorough() const;
  // One row, and the round's seven draws of it.
  [[nodiscard]] ref::Block trial(int64_t row, int round, bool follows_decisions) const;

  [[nodiscard]] std::vector<int64_t> longest_first() const;
  [[nodiscard]] bool may_waver() const;

 private:
  [[nodiscard]] const KinkDecisions& decisions_of(int64_t row) const;
  [[nodiscard]] ref::Block block_of(std::span<const int64_t> rows) const;
  // Gives the spare lanes to draws, by turns.
  [[nodiscard]] ref::Block with_draws(std::span<const int64_t> rows, int first_draw,
                                      bool waver) const;

  const ref::Model& model_;
  const Decisions& decisions_;
};

}  // namespace benchrnn
