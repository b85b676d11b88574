#pragma once

namespace benchrnn {

// Puts the start of this process's heap on huge pages. A library's set-up for small cases takes
// hundreds of megabytes from it, and faulting those in costs more than the cases' runs. It would
// change times, so it is for workers that only check. Later calls do nothing.
void use_huge_pages_for_heap();

}  // namespace benchrnn
