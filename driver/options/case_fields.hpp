// The options of a case whose values have a grammar of their own.
#pragma once

#include "driver/model/case.hpp"
#include "driver/options/field.hpp"

namespace benchrnn::case_fields {

Field<Case> cell();
Field<Case> functions();
Field<Case> config();
Field<Case> tags();
Field<Case> gradient_tags();
Field<Case> padding();
Field<Case> omissions();
Field<Case> flags();
Field<Case> math();
Field<Case> deterministic();
Field<Case> engine();
Field<Case> thread_context(ThreadContext Case::* member);
Field<Case> time_limit();
Field<Case> cold_cache();
Field<Case> onnx_node();
Field<Case> match();
Field<Case> mode_modifier();
// Takes only the value that benchdnn prints by default, and otherwise gives the advice.
Field<Case> fixed(std::string_view value, std::string_view advice);

}  // namespace benchrnn::case_fields
