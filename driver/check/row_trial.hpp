// The second look at a row: rows differ in how much they amplify noise, so none fails before it
// has been judged by many draws of its own.
#pragma once

#include "driver/check/findings.hpp"
#include "driver/check/plan.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

Findings try_row(const ref::Model& model, const Planner& planner, int64_t row, ref::Tape& tape);

}  // namespace benchrnn
