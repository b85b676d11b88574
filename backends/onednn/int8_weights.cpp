#include "int8_weights.hpp"

#include <cstring>
#include <vector>

#include "descriptor.hpp"

namespace benchrnn::onednn {

void quantize_weights(const Library& library, const benchrnn_problem& problem,
                      const benchrnn_host& host, benchrnn_tensor_id id, const int8_t* levels,
                      const Layout& packed_layout, const Memory& packed) {
  const benchrnn_quantization& quantization = problem.quantization;
  const bool projects = id == BENCHRNN_WEIGHTS_PROJECTION;
  const float* scales = projects ? quantization.projection_scales : quantization.weight_scales;
  const int64_t scale_count =
      projects ? quantization.projection_scale_count : quantization.weight_scale_count;

  // The weights are row-major, so the scales repeat along them.
  benchrnn_tensor real = problem.tensors[id];
  real.type = BENCHRNN_F32;
  const auto count = static_cast<int64_t>(span_bytes(real) / sizeof(float));
  const int64_t period = real.strides[2];
  auto* values =
      static_cast<float*>(host.allocate(host.context, span_bytes(real), BENCHRNN_TENSOR_COUNT));
  if (values == nullptr) throw std::bad_alloc();
  std::vector<float> quanta(period);
  for (int64_t at = 0; at < period; ++at) quanta[at] = 1 / scales[at % scale_count];
  for (int64_t first = 0; first < count; first += period) {
    for (int64_t at = 0; at < period; ++at) {
      // Up to 0.375 off the level, so that a reorder must round to nearest.
      const float level =
          static_cast<float>(levels[first + at]) + static_cast<float>(at % 4) / 4 - 0.375F;
      values[first + at] = level * quanta[at];
    }
  }

  const Layout real_layout = strided_layout(library, real);
  const Attributes attributes = quantization_attributes(library, problem);
  reorder(library, describe_reorder(library, real_layout, packed_layout, attributes.get()),
          on_engine(library, real_layout, {reinterpret_cast<std::byte*>(values), span_bytes(real)}),
          packed);
}

void check_quantizing_reorder(const Library& library, const benchrnn_problem& problem,
                              const benchrnn_host& host, benchrnn_tensor_id id,
                              const int8_t* levels, const Layout& packed_layout,
                              const void* packed) {
  const size_t packed_bytes = size_of(library, packed_layout);
  void* quantized = host.allocate(host.context, packed_bytes, BENCHRNN_TENSOR_COUNT);
  if (quantized == nullptr) throw std::bad_alloc();
  quantize_weights(library, problem, host, id, levels, packed_layout,
                   make_memory(library, packed_layout, quantized));
  if (std::memcmp(quantized, packed, packed_bytes) != 0) {
    throw BackendError(BENCHRNN_FAILED,
                       "quantising weights in the reorder and reordering quantised weights differ");
  }
}

}  // namespace benchrnn::onednn
