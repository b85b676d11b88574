#pragma once

#include "library.hpp"

namespace benchrnn::onednn {

// Throws a skip if the problem needs a flag or an attribute that this release does not know.
void require_release(const Library& library, const benchrnn_problem& problem);

// The known limit that explains why the library refused the problem, or else UNIMPLEMENTED. Some
// problems within these limits do run, so they are consulted only after a refusal.
BackendError explain_refusal(const Library& library, const benchrnn_problem& problem,
                             dnnl_status_t status);

bool is_nvidia_or_amd(const Library& library);

}  // namespace benchrnn::onednn
