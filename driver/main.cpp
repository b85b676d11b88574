#include <fmt/format.h>

#include <csignal>

#include "driver/model/usage_error.hpp"
#include "driver/options/files.hpp"
#include "driver/options/help.hpp"
#include "driver/report/output_file.hpp"
#include "driver/run/header.hpp"
#include "driver/run/interruption.hpp"
#include "driver/run/python_server.hpp"
#include "driver/run/session.hpp"
#include "driver/run/stored_commands.hpp"
#include "driver/worker/worker_main.hpp"

namespace benchrnn {
namespace {

constexpr int kUsageStatus = 2;

std::string version_text(const Command& command) {
  std::vector<Case> targets = command.targets();
  for (const char* backend : {"onednn", "onnxruntime", "openvino", "cudnn", "native"}) {
    const bool is_built = exists(installed_backends() / fmt::format("{}.so", backend));
    if (is_built && command.targets().empty()) targets.emplace_back().backend = backend;
  }
  std::string text = "benchrnn " BENCHRNN_VERSION "\n";
  Pool pool(command.settings(), 0);
  for (const Case& target : targets) {
    try {
      text += describe_backend(target, pool) + '\n';
    } catch (const UsageError& error) {
      text += fmt::format("{}\n", error.what());
    }
  }
  return text;
}

int run(std::vector<std::string> words) {
  Command command(std::move(words));
  const RunSettings& settings = command.settings();
  start_python_server(command);
  if (settings.help || settings.version) {
    OutputFile output;
    output.write(settings.help ? help_text() : version_text(command));
    output.flush();
    return 0;
  }
  if (settings.merge) return merge_runs(settings);
  if (settings.compare) return compare_runs(settings);
  catch_interruptions();
  return run_session(command);
}

}  // namespace
}  // namespace benchrnn

int main(int count, char** arguments) try {
  using namespace benchrnn;
  if (count == 3 && arguments[1] == kWorkerArgument) return worker_main(std::stoi(arguments[2]));
  // Writing then fails with an error, which is reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return run({arguments + 1, arguments + count});
} catch (const benchrnn::ClosedPipe&) {
  return 128 + SIGPIPE;
} catch (const benchrnn::Interrupted& interruption) {
  return 128 + interruption.signal;
} catch (const std::exception& error) {
  std::fprintf(stderr, "benchrnn: %s\n", error.what());
  return benchrnn::kUsageStatus;
}
