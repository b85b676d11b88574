#include "gradient.hpp"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>

namespace test_backend {

void Gradient::add(Vector left, Vector right) {
  const PlantedBug& bug = arithmetic_.bug;
  terms_.push_back(
      {bug.place().position, std::move(left), bug.at(Hook::gradient_term, std::move(right))});
}

void Gradient::add(Vector values) { add({1.F}, std::move(values)); }

std::vector<Vector> Gradient::added_to(std::vector<Vector> held) const {
  const Variant::Gradients order = arithmetic_.variant.gradients;
  std::vector<const Term*> terms;
  for (const Term& term : terms_) terms.push_back(&term);
  if (order != Variant::Gradients::by_row) {
    std::ranges::stable_sort(terms, std::greater(), &Term::position);
  }
  const bool per_step = order == Variant::Gradients::per_step;
  for (auto first = terms.begin(); first != terms.end();) {
    const auto end = std::find_if(first, terms.end(), [&](const Term* term) {
      return per_step && term->position != (*first)->position;
    });
    std::vector<Vector> rights;
    for (auto term = first; term != end; ++term) rights.push_back((*term)->right);
    std::vector<float> factors(rights.size());
    for (size_t row = 0; row < held.size(); ++row) {
      std::transform(first, end, factors.begin(),
                     [&](const Term* term) { return term->left[row]; });
      held[row] +=
          arithmetic_.sum(Hook::gradient_accumulator, factors, rights, Vector(held[row].size()));
    }
    first = end;
  }
  return held;
}

}  // namespace test_backend
