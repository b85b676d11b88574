// The warpgroups that multiply, and then apply the cell to the sums in their registers.
//
// In each group of columns, lane 4 g + q has all slots of units 4 q to 4 q + 3, for rows g and g +
// 8 of its warp: two quads. T is the operands' type; uint8_t stands for either 8-bit type.
#pragma once

#include "native/fused/product.cuh"
#include "native/quantization.cuh"
#include "native/steps.cuh"

namespace benchrnn::native::fused {

constexpr int kQuadUnits = 4;
using Floats = Pack<float, kQuadUnits>;

// A column's real sum is its product times a scale, which is 1 but in int8, plus an offset.
__device__ inline uint32_t offsets_address(const Tiling& tiling, int column) {
  return shared_address(tiling.tables_offset + column * 4);
}
__device__ inline uint32_t scales_address(const Tiling& tiling, int column) {
  return offsets_address(tiling, kTableColumns + column);
}
constexpr int kProjectionTable = kMostGroups * kGroupColumns;

// The whole block calls this. An 8-bit operand's shift is taken out through its column's sum.
__device__ inline void fill_tables(const Launch& launch) {
  const Tiling& tiling = launch.tiling;
  const Sweep& sweep = launch.sweep;
  const Quantization& quantization = sweep.quantization;
  const bool projects = threadIdx.x >= kProjectionTable;
  const Product& product = projects ? tiling.second : tiling.first;
  const int column = threadIdx.x % kProjectionTable;
  if (column >= product.columns || (projects && tiling.work.second != Second::projection)) return;
  const int index = Tile(launch, product).column_tile * product.columns + column;
  const int slot = column / kGroupUnits % kSlots;
  const int unit = projects ? index : index / kGroupColumns * kGroupUnits + column % kGroupUnits;
  float scale = 1, offset = 0;
  if (unit < (projects ? sweep.output_channels : sweep.hidden_channels)) {
    if (!projects && slot < sweep.bias.dims[1]) offset = read(sweep.bias, 0, slot, unit);
    if (quantization.enabled) {
      const auto sum_of = [&](const Product& of) {
        return reinterpret_cast<const float*>(launch.scratch + of.packed_offset +
                                              of.weights_bytes())[index];
      };
      const bool has_candidate = tiling.work.second == Second::candidate;
      const int gate = has_candidate ? min(slot, 2) : slot;
      scale = projects ? real_product(quantization, quantization.projection_scales, unit, 1)
                       : real_product(quantization, quantization.weight_scales,
                                      gate * sweep.hidden_channels + unit, 1);
      offset -= quantization.shift *
                (sum_of(product) + (has_candidate ? sum_of(tiling.second) : 0)) * scale;
    }
  }
  shared_at<float>(offsets_address(tiling, threadIdx.x)) = offset;
  shared_at<float>(scales_address(tiling, threadIdx.x)) = scale;
}

template <class T>
class Updater {
  static constexpr bool kIsQuantized = sizeof(T) == 1;
  static constexpr int kGroupSums = kGroupColumns / 2;
  using Stored = Pack<T, kQuadUnits>;
  using Sums = Sum<T>[kMostSums];

  struct Quad {
    int group, half;
    int row, unit;
    bool exists, active;
  };

  // A group's sums, by half and slot.
  struct Group {
    __device__ Sum<T>& at(int half, int slot, int lane) {
      return sums[slot * 8 + lane / 2 * 4 + half * 2 + lane % 2];
    }
    Sum<T> sums[kGroupSums];
  };

 public:
  __device__ explicit Updater(const Launch& launch)
      : launch_(launch),
        tiling_(launch.tiling),
        sweep_(launch.sweep),
        thread_(threadIdx.x - kWarpgroupThreads),
        first_(launch, tiling_.first),
        groups_(tiling_.first.columns / kGroupColumns) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = row_in(first_, half);
      lengths_[half] = row < first_.end_row ? length_of(sweep_, row) : 0;
    }
  }

  __device__ __forceinline__ void run() {
    const int warpgroup = __shfl_sync(~0U, thread_ / kWarpgroupThreads, 0);
    const int products = 1 + Tile(launch_, tiling_.second).exists;
    const bool has_candidate = tiling_.work.second == Second::candidate;
    const bool is_lstm = sweep_.cell == BENCHRNN_LSTM;
    const bool is_plain = is_lstm && tiling_.work.second == Second::none && launch_.is_aligned &&
                          !sweep_.lengths &&
                          (!sweep_.output || !kIsQuantized || is_integer(sweep_.output));
    begin();
    Stage stage = first_stage(tiling_);
    if (tiling_.has_residents) residents_loaded(tiling_).wait(0);
    Sums sums = {};
#pragma unroll 1
    for (step_ = 0; step_ < sweep_.steps; ++step_) {
      time_ = sweep_.time_of(step_);
      const bool has_input_product = !kIsQuantized && tiling_.input_chunks == 0;
      if (has_input_product)
        launch_.is_aligned ? read_input_product<true>(sums) : read_input_product<false>(sums);
#pragma unroll 1
      for (int product = 0; product < products; ++product) {
        const Product& shape = product == 0 ? tiling_.first : tiling_.second;
        const bool adds = product == 0 ? has_input_product : has_candidate;
        if (kIsQuantized && sweep_.quantization.type == BENCHRNN_S8) {
          multiply<std::conditional_t<kIsQuantized, int8_t, T>>(sums, shape, stage, warpgroup,
                                                                tiling_, adds);
        } else {
          multiply<T>(sums, shape, stage, warpgroup, tiling_, adds);
        }
        if (is_plain) {
          advance<Lstm, true>(sums);
        } else if (is_lstm) {
          product == 0 ? advance<Lstm>(sums) : store_projected(sums);
        } else if (has_candidate) {
          product == 0 ? apply_reset(sums) : advance<VanillaGru>(sums);
        } else if constexpr (!kIsQuantized) {
          advance<LbrGru>(sums);
        }
        report_stored(tiling_);
      }
    }
    if (is_lstm)
      each_unit([&](float& c, int row, int unit) { write(sweep_.dst_iter_c, 0, row, unit, c); });
  }

 private:
  __device__ int row_in(const Tile& tile, int half) const {
    return tile.first_row + thread_ / 32 * 16 + thread_ % 32 / 4 + half * 8;
  }

  __device__ Quad quad_of(int group, int half) const {
    const int row = row_in(first_, half);
    const int unit =
        (first_.column_tile * groups_ + group) * kGroupUnits + thread_ % 4 * kQuadUnits;
    return {group,
            half,
            row,
            unit,
            row < first_.end_row && unit < tiling_.work.units,
            time_ < (half == 0 ? lengths_[0] : lengths_[1])};
  }

  // An LSTM's c, or a GRU's h.
  __device__ Floats& carried(const Quad& quad) const {
    const int index =
        (quad.group * 2 + quad.half) * tiling_.warpgroups * kWarpgroupThreads + thread_;
    return shared_at<Floats>(shared_address(tiling_.carried_offset + index * sizeof(Floats)));
  }

  __device__ void each_unit(const auto& action) const {
#pragma unroll 1
    for (int at = 0; at < groups_ * 2 * kQuadUnits; ++at) {
      const Quad quad = quad_of(at / kQuadUnits / 2, at / kQuadUnits % 2);
      const int lane = at % kQuadUnits;
      if (quad.exists && quad.unit + lane < tiling_.work.units)
        action(carried(quad).lanes[lane], quad.row, quad.unit + lane);
    }
  }

  __device__ void begin() const {
    for (int at = 0; at < groups_ * 2; ++at) carried(quad_of(at / 2, at % 2)) = {};
    each_unit([&](float& state, int row, int unit) {
      state = sweep_.cell == BENCHRNN_LSTM ? read(sweep_.src_iter_c, 0, row, unit)
                                           : real(element<T>(launch_.states, {0, row}, unit));
    });
  }

  // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits.
  __device__ T stored(float value) const {
    if constexpr (kIsQuantized) {
      const Quantization& quantization = sweep_.quantization;
      const float lowest = quantization.type == BENCHRNN_U8 ? 0 : -128;
      const float level =
          fminf(fmaxf(fmaf(value, quantization.scale, quantization.shift), lowest), lowest + 255);
      return __float_as_uint(level + 12582912.0F);
    } else {
      return value;
    }
  }

  __device__ float real(T value) const {
    if constexpr (kIsQuantized) {
      const Quantization& quantization = sweep_.quantization;
      const int level = quantization.type == BENCHRNN_U8 ? value : static_cast<int8_t>(value);
      return (level - quantization.shift) * launch_.level_size;
    } else {
      return value;
    }
  }

  template <class Element>
  __device__ void store(const View& sequence, const Quad& quad, int first_channel, int channels,
                        const Pack<Element, kQuadUnits>& values) const {
    Element* first = &element<Element>(sequence, {time_, quad.row}, first_channel + quad.unit);
    if (launch_.is_aligned) {
      *reinterpret_cast<Pack<Element, kQuadUnits>*>(first) = values;
      return;
    }
#pragma unroll
    for (int lane = 0; lane < kQuadUnits; ++lane) {
      if (quad.unit + lane < channels) first[lane] = values.at(lane);
    }
  }

  __device__ Stored& exchanged_state(int step, const Quad& quad) const {
    return pack_at<T, kQuadUnits>(launch_.states, {step % 2, quad.row}, quad.unit);
  }

  // A row past its length keeps its state.
  __device__ void store_state(const Quad& quad, Stored state) const {
    const int channels = tiling_.work.state_channels;
    if (!quad.active) state = exchanged_state(step_, quad);
    exchanged_state(step_ + 1, quad) = state;
    if (sweep_.next_state) store(sweep_.next_state, quad, 0, channels, state);
    if (!sweep_.output) return;
    if (kIsQuantized && sweep_.output.type == BENCHRNN_F32) {
      store(sweep_.output, quad, 0, channels,
            Floats::of([&](int lane) { return quad.active ? real(state.at(lane)) : 0; }));
    } else {
      if (!quad.active) state = Stored::of([&](int) { return stored(0); });
      store(sweep_.output, quad, 0, channels, state);
    }
  }

  __device__ void store_inner(const Quad& quad, const Stored& values) const {
    pack_at<T, kQuadUnits>(launch_.inner, {0, quad.row}, quad.unit) = values;
    if (!kIsQuantized && sweep_.keeps_gates)
      store(sweep_.inner, quad, 0, tiling_.work.units, values);
  }

  // Registers cannot be indexed at run time, so each group's sums are copied. Unrolling the loop
  // instead would take four times the code.
  template <bool kWrites>
  __device__ __forceinline__ void each_group(Sums& sums, const auto& action) const {
#pragma unroll 1
    for (int index = 0; index < groups_; ++index) {
      Group group;
      const auto copy = [&](int first) {
#pragma unroll
        for (int at = 0; at < kGroupSums; ++at) {
          Sum<T>&sum = sums[first * kGroupSums + at], &copied = group.sums[at];
          (kWrites ? sum : copied) = kWrites ? copied : sum;
          pin(kWrites ? sum : copied);
        }
      };
      if (kWrites) action(index, group);
      switch (index) {
        case 0: copy(0); break;
        case 1: copy(1); break;
        case 2: copy(2); break;
        default: copy(3);
      }
      if (!kWrites) action(index, group);
    }
  }

  template <bool kIsAligned>
  __device__ __forceinline__ void read_input_product(Sums& sums) const {
    const int gates = sweep_.cell == BENCHRNN_LSTM ? 4 : 3, units = tiling_.work.units;
    each_group<true>(sums, [&](int index, Group& group) {
      Stored values[2 * kSlots] = {};
#pragma unroll
      for (int at = 0; at < 2 * kSlots; ++at) {
        const Quad quad = quad_of(index, at / kSlots);
        const T* first =
            &element<T>(sweep_.gates, {time_, quad.row}, at % kSlots * units + quad.unit);
        const bool exists = quad.exists && at % kSlots < gates;
        if (kIsAligned && exists) values[at] = *reinterpret_cast<const Stored*>(first);
        if (!kIsAligned) {
          values[at] = Stored::of(
              [&](int lane) { return exists && quad.unit + lane < units ? first[lane] : T{}; });
        }
      }
#pragma unroll
      for (int at = 0; at < 2 * kSlots * kQuadUnits; ++at) {
        const int pack = at / kQuadUnits, lane = at % kQuadUnits;
        group.at(pack / kSlots, pack % kSlots, lane) = values[pack][lane];
      }
    });
  }

  // The two terms of one slot's sum.
  struct Terms {
    Floats product, offset;
  };

  __device__ Terms terms_of(Group& group, int table, int half, int slot) const {
    const int column = table + slot * kGroupUnits + thread_ % 4 * kQuadUnits;
    Floats scales{};
    if (kIsQuantized) scales = shared_at<Floats>(scales_address(tiling_, column));
    return {Floats::of([&](int lane) {
              const float sum = group.at(half, slot, lane);
              return kIsQuantized ? sum * scales[lane] : sum;
            }),
            shared_at<Floats>(offsets_address(tiling_, column))};
  }

  struct Unit {
    Channel channel;
    ForwardOperands in;
  };

  // Absent terms are -0, which the compiler need not add.
  template <class Cell>
  __device__ void gather(Group& group, const Quad& quad, Unit (&units)[kQuadUnits]) const {
    const Floats before = carried(quad);
    float attention = 0;
    if (Cell::kIsGru && !kIsQuantized && sweep_.attention && quad.exists)
      attention = element<T>(sweep_.attention, {time_, quad.row}, 0);
#pragma unroll
    for (int lane = 0; lane < kQuadUnits; ++lane) {
      units[lane] = {{.tanh = tanh_for<T>()},
                     {.iter = {-0.0F, -0.0F, -0.0F, -0.0F},
                      .attention = attention,
                      .previous = {before[lane], before[lane]}}};
    }
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      const Terms terms = terms_of(group, quad.group * kGroupColumns, quad.half, slot);
#pragma unroll
      for (int lane = 0; lane < kQuadUnits; ++lane) {
        auto& [channel, in] = units[lane];
        channel.bias[slot] = terms.offset[lane];
        if (slot < Cell::kGates) {
          in.layer[slot] = terms.product[lane];
        } else {
          in.iter[2] = terms.product[lane] + (kIsQuantized ? terms.offset[lane] : -0.0F);
        }
      }
    }
  }

  __device__ __forceinline__ void apply_reset(Sums& sums) const {
    each_group<false>(sums, [&](int index, Group& group) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Quad quad = quad_of(index, half);
        Unit units[kQuadUnits];
        gather<VanillaGru>(group, quad, units);
        const Stored inner = Stored::of([&](int lane) {
          const auto& [channel, in] = units[lane];
          return stored(VanillaGru::reset_gate(channel, in) * in.previous.h);
        });
        if (quad.exists) store_inner(quad, inner);
      }
    });
  }

  // A thread's first quad in each sequence that a step writes.
  struct Targets {
    Stored *exchanged, *state, *output, *gates, *cell;
  };

  __device__ Targets targets_of(int half) const {
    const Quad quad = quad_of(0, half);
    const auto in = [&](const View& sequence) {
      return &pack_at<T, kQuadUnits>(sequence, {time_, quad.row}, quad.unit);
    };
    return {&exchanged_state(step_ + 1, quad), in(sweep_.next_state), in(sweep_.output),
            in(sweep_.gates), in(sweep_.next_cell)};
  }

  __device__ void store_plainly(const Targets& targets, int group, const Stored& state,
                                const Floats* gates, const Floats& c) const {
    const int at = group * (kGroupUnits / kQuadUnits);
    targets.exchanged[at] = state;
    if (sweep_.next_state) targets.state[at] = state;
    if (sweep_.output) targets.output[at] = state;
    if (const bool keeps = !kIsQuantized && sweep_.keeps_gates; !keeps) return;
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot)
      store_for_later(targets.gates + at + slot * (tiling_.work.units / kQuadUnits), gates[slot]);
    store_for_later(targets.cell + at, c);
  }

  // Only backward reads these, so they should be the first to leave the L2 cache.
  __device__ static void store_for_later(Stored* place, const Floats& values) {
    const Stored pack = Stored::of([&](int lane) { return values[lane]; });
    if constexpr (sizeof(T) == 4) {
      asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};"
                   :
                   : "l"(place), "f"(pack[0]), "f"(pack[1]), "f"(pack[2]), "f"(pack[3])
                   : "memory");
    } else if constexpr (sizeof(T) == 2) {
      asm volatile("st.global.cs.v2.b32 [%0], {%1, %2};"
                   :
                   : "l"(place), "r"(pack.words[0]), "r"(pack.words[1])
                   : "memory");
    }
  }

  // The common LSTM is plain: aligned, with rows of one length and no projection. The general
  // stores would take as many instructions as its cells.
  template <class Cell, bool kIsPlain = false>
  __device__ __forceinline__ void advance(Sums& sums) const {
    const Targets targets[2]{targets_of(0), targets_of(1)};
    each_group<false>(sums, [&](int index, Group& group) {
      T states[2][kQuadUnits];
      Floats after[2], kept[2][kSlots];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Quad quad = quad_of(index, half);
        Unit units[kQuadUnits];
        gather<Cell>(group, quad, units);
#pragma unroll
        for (int lane = 0; lane < kQuadUnits; ++lane) {
          const auto& [channel, in] = units[lane];
          const ForwardResults out = Cell::forward(channel, in);
          states[half][lane] = stored(out.next.h);
          const float next = Cell::kHasCell ? out.next.c : real(states[half][lane]);
          after[half].lanes[lane] = kIsPlain || quad.active ? next : in.previous.c;
#pragma unroll
          for (int slot = 0; slot < Cell::kKept; ++slot)
            kept[half][slot].lanes[lane] = out.kept[slot];
        }
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Quad quad = quad_of(index, half);
        carried(quad) = after[half];
        if (!quad.exists) continue;
        const bool projects = Cell::kHasCell && tiling_.work.second == Second::projection;
        const Stored state = Stored::of([&](int lane) { return states[half][lane]; });
        if (kIsPlain) {
          store_plainly(targets[half], index, state, kept[half], after[half]);
          continue;
        }
        projects ? store_inner(quad, state) : store_state(quad, state);
        if (!kIsQuantized && sweep_.keeps_gates)
          keep_for_backward<Cell>(quad, kept[half], after[half]);
      }
    });
  }

  template <class Cell>
  __device__ void keep_for_backward(const Quad& quad, const Floats* gates, const Floats& c) const {
    const int units = tiling_.work.units;
#pragma unroll
    for (int slot = 0; slot < Cell::kKept; ++slot)
      store(sweep_.gates, quad, slot * units, units,
            Stored::of([&](int lane) { return gates[slot][lane]; }));
    if (Cell::kHasCell)
      store(sweep_.next_cell, quad, 0, units, Stored::of([&](int lane) { return c[lane]; }));
  }

  // Each slot is 16 more channels.
  __device__ __forceinline__ void store_projected(Sums& sums) const {
    const Tile tile(launch_, tiling_.second);
    Group group;
#pragma unroll
    for (int at = 0; at < kGroupSums; ++at) group.sums[at] = sums[at];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = row_in(tile, half);
      if (row >= tile.end_row) continue;
      const bool active = time_ < length_of(sweep_, row);
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        const int column = slot * kGroupUnits + thread_ % 4 * kQuadUnits;
        const int unit = tile.column_tile * tiling_.second.columns + column;
        if (column >= tiling_.second.columns || unit >= tiling_.work.state_channels) break;
        const Terms terms = terms_of(group, kProjectionTable, half, slot);
        store_state({.row = row, .unit = unit, .active = active}, Stored::of([&](int lane) {
                      return stored(terms.product[lane] + terms.offset[lane]);
                    }));
      }
    }
  }

  const Launch& launch_;
  const Tiling& tiling_;
  const Sweep& sweep_;
  int thread_;
  Tile first_;
  int groups_;
  int lengths_[2];
  int step_ = 0, time_ = 0;
};

}  // namespace benchrnn::native::fused
