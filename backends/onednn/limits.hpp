#pragma once

#include "library.hpp"

namespace benchrnn::onednn {

// The known limit that explains why the library refused the problem, or else UNIMPLEMENTED. Many
// problems within these limits do run, so they are consulted only after a refusal.
BackendError explain_refusal(const Library& library, const benchrnn_problem& problem,
                             dnnl_status_t status);

}  // namespace benchrnn::onednn
