#include "driver/check/lookahead.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "loaded_case.hpp"
#include "ref/grid.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

// Any finite values will do as the backend's. One is left as poison, which cannot be followed.
void show_states(const ref::View& view) {
  std::vector<float> values(view.width());
  const float level = format_of(view.type).is_integer() ? 100 : 0;
  for (int64_t line = 0; line < view.lines(); ++line) {
    for (int64_t at = 0; at < view.width(); ++at)
      values[at] = level + std::max(level / 4, 1.0F) * std::sin(static_cast<float>(line * 7 + at));
    if (line != 5) view.write(view.index_of(line, 0), values);
  }
}

TEST(Lookahead, GivesWhatOneStepAtATimeGives) {
  for (const std::string options :
       {"--alg=VANILLA_LSTM t19mb1sic40", "--alg=VANILLA_LSTM --fill=random t19mb1sic40slc33",
        "--alg=LBR_GRU --direction=concat --lengths=ragged --fill=random l2t11mb3sic36",
        "--alg=VANILLA_GRU --direction=sum --prop=BWD_DW t7mb4sic32",
        "--alg=VANILLA_LSTM --direction=concat --stack=joined l2t5mb2sic32",
        "--alg=VANILLA_LSTM --cfg=u8u8u8u8 t10mb1sic48"}) {
    const LoadedCase loaded(options);
    show_states(loaded.views[Tensor::dst_layer]);
    const ref::Model model(loaded.problem, loaded.views, loaded.filling.factors);
    const ref::Block block = blocks_of(loaded.problem)[0];
    ref::Tape expected(loaded.problem), actual(loaded.problem);
    Follower follower(model, block, {});
    run_grid(model, block, expected, follower);
    Lookahead lookahead(model, block, {}, actual);
    run_grid(model, block, actual, lookahead);

    double error = 0, size = 0;
    for (const Tensor tensor : ref::row_outputs(loaded.problem)) {
      const int64_t count = loaded.views[tensor].elements() / loaded.problem.batch;
      for (int64_t at = 0; at < count; ++at) {
        for (int row = 0; row < loaded.problem.batch; ++row) {
          const double value = expected.outputs[tensor].data[at][row];
          error += std::abs(actual.outputs[tensor].data[at][row] - value);
          size += std::abs(value);
        }
      }
    }
    EXPECT_LT(error, 1e-13 * size) << options;
  }
}

}  // namespace
}  // namespace benchrnn
