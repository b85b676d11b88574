// A whole command line, checked, whose cases are made as they are needed.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "driver/options/arguments.hpp"

namespace benchrnn {

class Command {
 public:
  // Throws a UsageError at the first mistake.
  explicit Command(std::vector<std::string> words);

  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }
  [[nodiscard]] const RunSettings& settings() const { return settings_; }
  [[nodiscard]] int64_t case_count() const { return case_count_; }
  [[nodiscard]] int64_t timed_case_count() const { return timed_cases_; }
  [[nodiscard]] std::vector<std::string> input_files() const;
  // One case for each combination of backend, engine and hints that is to run.
  [[nodiscard]] const std::vector<Case>& targets() const { return targets_; }
  [[nodiscard]] const std::set<std::string>& onnx_models() const { return onnx_models_; }
  // The first case's.
  [[nodiscard]] uint64_t seed() const { return seed_; }

  void for_each_case(const std::function<void(int64_t index, const Case&)>& visit);

 private:
  void count_and_check(const CaseGroup& group);
  void check_run() const;

  std::vector<std::string> words_;
  FileCache files_;
  int64_t case_count_ = 0, timed_cases_ = 0;
  bool has_problem_ = false;
  uint64_t seed_ = 0;
  std::vector<Case> targets_;
  std::vector<std::string> dump_directories_;
  std::set<std::string> onnx_models_;
  RunSettings settings_;
};

}  // namespace benchrnn
