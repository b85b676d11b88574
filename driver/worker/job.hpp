// One case on one implementation, in stages, so that a worker can overlap those of several.
#pragma once

#include <optional>

#include "driver/host/primitive.hpp"
#include "driver/model/result.hpp"
#include "driver/worker/interleaved_timing.hpp"
#include "driver/worker/runs.hpp"

namespace benchrnn {

class Job {
 public:
  // `tried` names implementations to pass over.
  explicit Job(Case c, std::vector<std::string> tried = {});

  // The stages, in order; compile and fill may swap. A stage does nothing once the case has its
  // verdict, and throws nothing.
  void create();
  void compile();  // on any thread
  void fill();     // on any thread
  // For a case that is not split, execute() does the work of all four.
  void run_decoy();  // inside a parallel region
  void execute();
  void run_again();  // inside a parallel region
  void repeat();
  void judge();  // on any thread
  // Finds out whether wrong results come from an earlier load or run.
  void diagnose();
  // Times the job, by turns with the baseline if there is one.
  void time(Job* baseline, double risk);
  // Notes that the baseline did not pass.
  void note_missing_baseline(const Job& baseline);
  // Judges at once, while the results are in this thread's caches, unless repeat() has work.
  void run_again_and_judge();
  // Every stage in turn, for a job that is in no group.
  void run_stages();
  void release() { primitive_.reset(); }

  // Whether only load 2 has all the threads. Loads 1 and 3 then have one, beside other cases.
  [[nodiscard]] bool is_split() const { return is_split_ && runs_; }
  [[nodiscard]] Result& result() { return result_; }
  // Whether it has failed, and no stage will add to the result.
  [[nodiscard]] bool has_failed() const { return is_failure(result_.status) && !runs_; }
  // Whether nothing stands in the way of timing it.
  [[nodiscard]] bool can_be_timed() const { return !has_verdict_ && primitive_.has_value(); }

 private:
  void stage(const std::function<void()>& work);
  void load_in_region(void (Runs::*load)());
  // Records how far the case has come. Later stages may still fail it.
  void reach(Status status, std::string reason = {});
  void conclude(Status status, std::string reason, std::vector<std::string> faults = {});
  void conclude(const BackendError& error);
  bool skip_if_too_large(double bytes);
  void widen_guards();
  void skip_for_memory(std::optional<double> available = {});
  void check_threads();
  void judge_timed_runs();
  void check(const Operands& operands, const Filling& filling);
  TimedSide timed_side();

  Case case_;
  std::vector<std::string> tried_;
  ref::Problem problem_;
  std::optional<Primitive> primitive_;
  std::optional<Runs> runs_;
  std::optional<TimedPrimitive> timed_;
  double needed_bytes_ = 0;
  const Operands* wrong_ = nullptr;  // the results that are to be diagnosed
  bool was_checked_ = false, has_verdict_ = false, is_split_ = false;
  Result result_;
};

}  // namespace benchrnn
