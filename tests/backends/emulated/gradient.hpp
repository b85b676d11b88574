// A parameter's gradient: a sum of outer products, with one term for each step of each batch row.
#pragma once

#include <cstdint>
#include <vector>

#include "arithmetic.hpp"

namespace test_backend {

class Gradient {
 public:
  explicit Gradient(const Arithmetic& arithmetic) : arithmetic_(arithmetic) {}

  void add(Vector left, Vector right);
  void add(Vector values);  // of a parameter that is a vector

  // `held` has a row for each element of `left`. Returns it with the terms added.
  [[nodiscard]] std::vector<Vector> added_to(std::vector<Vector> held) const;

 private:
  struct Term {
    int64_t position;
    Vector left, right;
  };

  const Arithmetic& arithmetic_;
  std::vector<Term> terms_;
};

}  // namespace test_backend
