// One case on one implementation, in stages, so that a worker can overlap those of several.
#pragma once

#include <optional>

#include "driver/data/fill.hpp"
#include "driver/host/primitive.hpp"
#include "driver/model/result.hpp"
#include "driver/worker/interleaved_timing.hpp"

namespace benchrnn {

class Job {
 public:
  // `tried` names implementations to pass over.
  explicit Job(Case c, std::vector<std::string> tried = {});

  // In this order, but for compile and fill. A stage does nothing once the case has its verdict,
  // and throws nothing.
  void create();
  void compile();  // on any thread
  void fill();     // on any thread
  void execute();
  void judge();  // on any thread
  // Times the job, by turns with the baseline if there is one.
  void time(Job* baseline, double risk);
  void release() { primitive_.reset(); }

  [[nodiscard]] Result& result() { return result_; }
  // Whether nothing stands in the way of timing it.
  [[nodiscard]] bool is_sound() const { return !has_verdict_ && primitive_.has_value(); }

 private:
  void stage(const std::function<void()>& work);
  void conclude(Status status, std::string reason, std::vector<std::string> faults = {});
  void conclude(const BackendError& error);
  bool skip_if_too_large(double bytes);
  [[nodiscard]] bool runs_twice() const;
  [[nodiscard]] Operands filled(const BufferStyle& style);
  void compare_runs();
  bool has_damage(const Operands& operands);
  void check(const Operands& operands);
  TimedSide timed_side();

  Case case_;
  std::vector<std::string> tried_;
  ref::Problem problem_;
  std::optional<Primitive> primitive_;
  std::optional<Operands> first_, second_;
  Filling filling_;
  bool do_runs_differ_ = false;
  bool has_verdict_ = false;
  Result result_;
};

inline constexpr std::array kJobStages{&Job::create, &Job::compile, &Job::fill, &Job::execute,
                                       &Job::judge};

}  // namespace benchrnn
