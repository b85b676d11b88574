// One channel's work between two products, in a kernel that holds one matrix.
//
// Most cells take one turn for a step. A vanilla GRU takes two, since its candidate waits for its
// reset gate. Both multiply by the whole matrix, and each uses only some gates.
#pragma once

#include "native/steps.cuh"

namespace benchrnn::native {

template <class Cell>
struct Carried {
  State state;
};

template <>
struct alignas(16) Carried<VanillaGru> {
  State state;
  float gate_products[2];  // of u and r, from forward's first turn to its second
};

template <class Cell, class T, class Addressing, template <class, class, class> class StepOf>
class Turns : public StepOf<Cell, T, Addressing> {
  using Step = StepOf<Cell, T, Addressing>;

 public:
  static constexpr int kInStep = std::is_same_v<Cell, VanillaGru> ? 2 : 1;
  using Products = float[Step::kProducts];

  struct Results {
    typename Step::Outputs outputs;
    float operands[Step::kOperands];
  };

  __device__ Turns(const Sweep& sweep, int unit, int row = 0)
      : Step(sweep, unit, row),
        inner_(kInStep == 2 && Step::kForward && sweep.keeps_gates ? sweep.inner : View{}, unit,
               row) {}

  __device__ static bool ends_step(int turn) { return turn % kInStep == kInStep - 1; }

  __device__ Results take(int turn, int time, const typename Step::Inputs& inputs,
                          Products& products, Carried<Cell>& carried) const {
    const State before = carried.state;
    const float product = products[0];
    if constexpr (kInStep == 2 && Step::kForward) {
      if (!ends_step(turn)) {
        carried = {before, {products[0], products[1]}};
        const ForwardOperands in = Step::operands(inputs, 0, products, before);
        return {{}, {VanillaGru::reset_gate(this->channel(0), in) * before.h}};
      }
      products[0] = carried.gate_products[0], products[1] = carried.gate_products[1];
    }
    // Backward's second turn repeats its first, and then takes the product.
    constexpr bool kRepeats = kInStep == 2 && !Step::kForward;
    if (kRepeats && ends_step(turn)) products[0] = 0;
    Results results{
        this->compute(Step::operands(inputs, 0, products, before), 0, time < inputs.length)};
    auto& out = results.outputs;
    if (Step::kForward && Cell::kIsGru) out.carried.h = T(out.carried.h);  // as backward reads it
    if constexpr (kRepeats) {
      if (ends_step(turn)) {
        out.diff_sums[1] = VanillaGru::reset_backward(product, out.diff_sums[1],
                                                      inputs.previous_state[0], out.carried.h);
      } else {
        out.carried.h = before.h + product;
      }
    }
#pragma unroll
    for (int gate = 0; gate < Step::kOperands; ++gate)
      results.operands[gate] = kRepeats && ends_step(turn) == (gate == 2) ? 0 : out.operand(gate);
    carried.state = out.carried;
    return results;
  }

  __device__ void store(int turn, Place place, const Results& results) const {
    if (ends_step(turn)) return Step::store(place, &results.outputs);
    if (inner_) inner_.at(place)->lanes[0] = results.operands[0];
  }

 private:
  Track<T, Addressing> inner_;
};

}  // namespace benchrnn::native
