// One case: a problem, and every option that applies to it. The initial values are the defaults.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/model/config.hpp"
#include "ref/problem.hpp"

namespace benchrnn {

enum class Mode : uint8_t { check, time, time_fast, check_and_time, bitwise, run, create, list };
enum class Fill : uint8_t { factored, random, saturated };
enum class Rerun : uint8_t { small, always, never };
enum class Pick : uint8_t { first, fastest, all, automatic };
enum class Cache : uint8_t { warm, cold_weights, cold_all };
enum class Execution : uint8_t { direct, graph };
enum class IsaHints : uint8_t { none, no_hints, prefer_ymm };

// A layout has several names, such as tnc and abc. A repro line keeps the one that was given.
enum class Tag : uint8_t { any, abx, tnc, abc, ntc, bac, ldigo, abcde, ldgoi, abdec };

struct Tags {
  Tag source = Tag::any, weights = Tag::any, destination = Tag::any;
};

struct Padding {
  bool source = false, destination = false, states = false, gradients = false;
};

struct Engine {
  bool is_gpu = false;
  int index = 0;
};

struct ColdTlb {
  size_t bytes = 0;
  std::string text;  // as given, such as "+tlb:1M"
};

// 0 stands for auto. Only `threads` has an effect.
struct ThreadContext {
  int threads = 0, core_type = -1, threads_per_core = 0;
};

struct Case {
  // Its lengths and quantisation come with the data: see driver/data/recipe.hpp.
  ref::Problem problem;
  std::string name;
  const Config* config = kConfigs.data();
  Tags tags;
  std::optional<Tags> gradient_tags;
  bool trivial_strides = true;
  Padding padding;
  bool per_channel_scales = false, per_channel_projection_scales = false;
  bool is_ragged = false;
  std::optional<bool> overwrite_flag, deterministic_flag;
  bool math_applies_to_integers = false;
  bool user_scratchpad = false;
  int64_t layers_override = 0, steps_override = 0, batch_override = 0;

  uint64_t seed = 0;
  Fill fill = Fill::factored;
  double loss_scale = 1;        // the standard deviation of the outputs' gradients
  double activation_error = 3;  // of tanh and logistic, in f32 roundoffs
  std::string data_directory, dump_directory;
  std::string onnx_model;  // whose recurrent node of that number gives the weights
  int64_t onnx_node = 0;
  std::string note;  // made while the options are read, and added to the result

  bool is_baseline = false;  // of --against
  std::string backend;       // empty: the engine's default
  std::optional<Engine> engine;
  std::string wanted, unwanted, globally_wanted, globally_unwanted;  // parts of names, with commas
  Pick pick = Pick::automatic;
  bool refuses_reference_implementation = false;
  ThreadContext create_context, run_context;
  IsaHints isa_hints = IsaHints::none;

  Mode mode = Mode::check;
  Execution execution = Execution::direct;
  Rerun rerun = Rerun::small;
  bool checks_memory = true;
  std::string match;
  int64_t start = 0, repeats = 1;
  bool canonical = false;
  int verbosity = 0;

  std::optional<double> time_limit_ms;
  int64_t fixed_runs = 0;
  Cache cache = Cache::warm;
  ColdTlb cold_tlb;
  std::string perf_template = "def";

  // benchdnn's options that have no effect here. They are kept for the repro line.
  std::string mode_modifier;
  bool fast_reference = true, enum_tags_only = true;

  [[nodiscard]] bool overwrites() const { return overwrite_flag.value_or(mode == Mode::bitwise); }
  [[nodiscard]] bool is_deterministic() const {
    return deterministic_flag.value_or(mode == Mode::bitwise);
  }
  [[nodiscard]] bool is_checked() const {
    return mode == Mode::check || mode == Mode::check_and_time;
  }
  [[nodiscard]] bool is_timed() const {
    return mode == Mode::time || mode == Mode::time_fast || mode == Mode::check_and_time;
  }
  [[nodiscard]] double time_limit() const {
    return time_limit_ms.value_or(mode == Mode::time_fast ? 10 : 3000);
  }
  [[nodiscard]] Engine device() const {
    return engine.value_or(Engine{backend == "cudnn" || backend == "native", 0});
  }
  // OpenVINO's static and dynamic shapes are both in common use, and have different bugs.
  [[nodiscard]] Pick picks() const {
    if (pick != Pick::automatic) return pick;
    const std::string_view file = std::string_view(backend).substr(backend.rfind('/') + 1);
    return backend == "openvino" || file.starts_with("libopenvino") ? Pick::all : Pick::first;
  }
  [[nodiscard]] bool is_recorded() const { return backend == "recorded"; }
  [[nodiscard]] bool lacks_activation() const {
    return problem.cell == ref::CellKind::rnn && problem.functions.empty() &&
           problem.activation == ref::Activation::undefined;
  }
  // Why no backend could run the case; empty if it is valid.
  [[nodiscard]] std::string_view invalidity() const {
    if (const auto reason = problem.inconsistency(); !reason.empty()) return reason;
    if (!trivial_strides && (tags.source == Tag::any || tags.destination == Tag::any)) {
      return "padded strides need a named source and destination layout";
    }
    if (config->is_int8() && problem.is_joined() && problem.direction == ref::Direction::sum) {
      return "a joined int8 stack cannot sum its directions";
    }
    if (mode == Mode::bitwise && problem.is_backward() && !overwrites()) {
      return "bitwise backward needs --flags=O";
    }
    return {};
  }
};

}  // namespace benchrnn
