// --backend=recorded, which computes nothing: its outputs are the files of the --data folder. That
// folder comes as the device's `library`.
#pragma once

#include "benchrnn/backend.h"

namespace benchrnn {

const benchrnn_backend* recorded_backend();

}  // namespace benchrnn
