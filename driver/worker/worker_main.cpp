#include "driver/worker/worker_main.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "driver/data/memory_limit.hpp"
#include "driver/host/activity.hpp"
#include "driver/worker/channel.hpp"
#include "driver/worker/run_cases.hpp"

namespace benchrnn {

int worker_main(int supervisor) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) return 1;
  prctl(PR_SET_NAME, "benchrnn-worker");
  // These come to the whole process group. It is for the supervisor to end the run.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  // When memory runs out, the kernel should take a worker and spare the supervisor.
  std::ofstream("/proc/self/oom_score_adj") << 500;
  // ONNX Runtime reads this as it loads, by when other threads may be reading the environment.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  // Small cases would otherwise give their heap back, and fault it in again, each time.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);

  void* shared =
      mmap(nullptr, sizeof(Activity), PROT_READ | PROT_WRITE, MAP_SHARED, kActivityDescriptor, 0);
  if (shared == MAP_FAILED) return 1;
  publish_activity(*static_cast<Activity*>(shared));

  is_short_of_address_space();  // notes the room that a new worker has

  Channel channel(kChannelDescriptor);
  while (channel.receive()) {
    const auto line = channel.take_line();
    if (!line) continue;
    run_cases(read_request(*line), [&](const std::vector<Result>& results) {
      std::fflush(stdout);  // what a library printed comes before the case's line
      channel.send(write_results(results));
    });
    channel.send(write_results({}));
  }
  return 0;
}

}  // namespace benchrnn
