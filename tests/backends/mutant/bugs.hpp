// The bugs that the mutant can plant. A bug is a kind, in a tensor if the kind has targets:
// "wrong_direction", "swap_rows:src_layer". With ":backward" after that, forward's results stay
// correct.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "site.hpp"

namespace test_backend {

// What a bug needs to know about a case to tell whether it applies.
struct Setting {
  const benchrnn_problem& problem;
  const benchrnn_plan& plan;
  const benchrnn_tensor& target;
};

enum class Harm : uint8_t {
  computation,  // wrong values, from a pass that may be backward alone
  results,      // wrong values
  behaviour     // correct values, or nearly
};

enum class Scratch : uint8_t { none, plain, copy_of_target };

struct Kind {
  std::string_view name;
  Plant plant;
  Harm harm = Harm::computation;
  unsigned targets = 0;        // roles
  std::string_view axes = {};  // the target has each of them, with a size of 2 or more
  bool (*applies)(const Setting&) = nullptr;
  Scratch scratch = Scratch::none;
};

struct Bug {
  [[nodiscard]] bool applies(const benchrnn_problem& problem, const benchrnn_plan& plan) const;

  std::string name;
  const Kind* kind;
  int target;  // DST_LAYER for a kind with no targets
  bool backward_only;
};

const std::vector<Kind>& all_kinds();
const std::vector<Bug>& all_bugs();

}  // namespace test_backend
