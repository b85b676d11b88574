#include "backends/onnx/parameters.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "backends/onnx/schema.hpp"
#include "benchrnn/module.hpp"
#include "benchrnn/two_biases.hpp"
#include "ref/simd/convert.hpp"

namespace benchrnn::onnx {
namespace {

// Each gate is transposed, in tiles that stay in the cache.
template <class Element>
void write_matrices(const benchrnn_tensor& shape, const Element* tensor, char* values) {
  constexpr int64_t kTile = 16;
  const int64_t inputs = shape.dims[2], gates = shape.dims[3], hidden = shape.dims[4];
  const int64_t* strides = shape.strides;
#pragma omp parallel for if (inputs * hidden > 1 << 16)
  for (int64_t matrix = 0; matrix < shape.dims[1] * gates; ++matrix) {
    const int64_t direction = matrix / gates, gate = matrix % gates;
    const Element* from = tensor + direction * strides[1] + gate * strides[3];
    const int64_t first_row = (direction * gates + place_of_gate(gate, gates)) * hidden;
    for (int64_t first = 0; first < inputs; first += kTile) {
      for (int64_t channel = 0; channel < hidden; ++channel) {
        char* row = values + (first_row + channel) * inputs * sizeof(Element);
        for (int64_t input = first; input < std::min(first + kTile, inputs); ++input) {
          std::memcpy(row + input * sizeof(Element),
                      &from[input * strides[2] + channel * strides[4]], sizeof(Element));
        }
      }
    }
  }
}

// A tensor's whole span, so that its strides apply.
std::vector<float> decoded(const benchrnn_tensor& shape, const void* tensor) {
  std::vector<double> values(span_bytes(shape) / element_bytes(shape.type));
  ref::decode(ref::Type(shape.type), static_cast<const std::byte*>(tensor), 1, values);
  return {values.begin(), values.end()};
}

// `values` need not be aligned.
void write_line(benchrnn_type type, std::span<const float> line, int64_t place, char* values) {
  std::vector<std::byte> bytes(line.size() * element_bytes(type));
  ref::encode(ref::Type(type), line, bytes.data(), 1);
  std::memcpy(values + place * bytes.size(), bytes.data(), bytes.size());
}

void write_biases(const benchrnn_problem& problem, const void* tensor, char* values) {
  const benchrnn_tensor& shape = problem.tensors[BENCHRNN_BIAS];
  const int64_t gates = problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3], hidden = shape.dims[3];
  const std::vector<float> bias = decoded(shape, tensor);
  const std::vector<float> parts =
      split_biases(problem, [&](int64_t offset) { return bias[offset]; });
  for (int64_t line = 0; line < shape.dims[1] * 2 * gates; ++line) {
    const int64_t place = line / gates * gates + place_of_gate(line % gates, gates);
    write_line(shape.type, std::span(parts).subspan(line * hidden, hidden), place, values);
  }
}

void write_peepholes(const benchrnn_tensor& shape, const void* tensor, char* values) {
  const std::vector<float> weights = decoded(shape, tensor);
  std::vector<float> line(shape.dims[3]);
  for (int64_t direction = 0; direction < shape.dims[1]; ++direction) {
    for (int64_t gate = 0; gate < 3; ++gate) {
      const int64_t first = direction * shape.strides[1] + gate * shape.strides[2];
      for (int64_t at = 0; at < std::ssize(line); ++at)
        line[at] = weights[first + at * shape.strides[3]];
      write_line(shape.type, line, direction * 3 + kPeepholePlaces[gate], values);
    }
  }
}

}  // namespace

void write_values(const benchrnn_problem& problem, benchrnn_tensor_id id, const void* tensor,
                  char* values) {
  const benchrnn_tensor& shape = problem.tensors[id];
  if (id == BENCHRNN_BIAS) return write_biases(problem, tensor, values);
  if (id == BENCHRNN_WEIGHTS_PEEPHOLE) return write_peepholes(shape, tensor, values);
  if (shape.type == BENCHRNN_F32)
    return write_matrices(shape, static_cast<const uint32_t*>(tensor), values);
  write_matrices(shape, static_cast<const uint16_t*>(tensor), values);
}

}  // namespace benchrnn::onnx
