#include "driver/run/python_server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>

#include "driver/model/python_backend.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/files.hpp"
#include "driver/worker/worker_main.hpp"

namespace benchrnn {
namespace {

// The package that came with the program takes the place of the current folder.
constexpr const char* kStart =
    "import sys; sys.path[:] = [sys.argv.pop(1), *filter(None, sys.path)]; "
    "from benchrnn._backend.server import main; main()";

// The server's socket is its standard input.
void spawn(std::vector<std::string> words, int socket) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  const int error =
      posix_spawnp(nullptr, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw UsageError(
        fmt::format("a kernel in Python needs {} on PATH: {}", words[0], std::strerror(error)));
  }
}

}  // namespace

void start_python_server(const Command& command) {
  std::vector<std::string> files{python_file_of(command.settings().against)};
  for (const Case& target : command.targets()) files.push_back(python_file_of(target.backend));
  std::erase(files, "");
  if (files.empty() || std::getenv(kPythonServerVariable) != nullptr) return;

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::system_category(), "socketpair");
  // The wheel's launcher names the Python that it was installed for.
  const char* python = std::getenv("BENCHRNN_PYTHON");
  std::vector<std::string> words{python == nullptr ? "python3" : python, "-c", kStart,
                                 installed_inputs().parent_path() / "python",
                                 command.timed_case_count() > 0 ? "time" : "check"};
  words.insert(words.end(), files.begin(), files.end());
  spawn(std::move(words), ends[1]);
  // Workers inherit this copy.
  const int inherited = fcntl(ends[0], F_DUPFD, kActivityDescriptor + 1);
  setenv(kPythonServerVariable, std::to_string(inherited).c_str(), 1);
  for (const int end : ends) close(end);
}

}  // namespace benchrnn
