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

// The bias or the peepholes, a gate at a time.
struct Vectors {
  const benchrnn_tensor& shape;
  const std::byte* tensor;
  char* values;

  [[nodiscard]] std::vector<float> read(int64_t direction, int64_t gate) const {
    const int64_t offset = direction * shape.strides[1] + gate * shape.strides[2];
    std::vector<double> line(shape.dims[3]);
    ref::decode(ref::Type(shape.type), tensor + offset * element_bytes(shape.type),
                shape.strides[3], line);
    return {line.begin(), line.end()};
  }

  void write(const std::vector<float>& line, int64_t place) const {
    std::vector<std::byte> bytes(line.size() * element_bytes(shape.type));
    ref::encode(ref::Type(shape.type), line, bytes.data(), 1);
    std::memcpy(values + place * bytes.size(), bytes.data(), bytes.size());
  }
};

void write_biases(const benchrnn_problem& problem, const Vectors& bias, int64_t direction) {
  const int64_t gates = problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3];
  for (int64_t gate = 0; gate < gates; ++gate) {
    std::vector<float> input = bias.read(direction, gate), recurrent(input.size());
    if (problem.cell == BENCHRNN_LBR_GRU && gate == 2) {
      recurrent = bias.read(direction, 3);
    } else {
      for (int64_t at = 0; at < std::ssize(input); ++at) {
        const BiasParts parts =
            split_bias(input[at], bias.shape.type, gate * std::ssize(input) + at);
        input[at] = parts.input;
        recurrent[at] = parts.recurrent;
      }
    }
    const int64_t place = direction * 2 * gates + place_of_gate(gate, gates);
    bias.write(input, place);
    bias.write(recurrent, place + gates);
  }
}

}  // namespace

void write_values(const benchrnn_problem& problem, benchrnn_tensor_id id, const void* tensor,
                  char* values) {
  const benchrnn_tensor& shape = problem.tensors[id];
  if (id == BENCHRNN_WEIGHTS_LAYER || id == BENCHRNN_WEIGHTS_ITER) {
    if (shape.type == BENCHRNN_F32)
      return write_matrices(shape, static_cast<const uint32_t*>(tensor), values);
    return write_matrices(shape, static_cast<const uint16_t*>(tensor), values);
  }
  const Vectors vectors{shape, static_cast<const std::byte*>(tensor), values};
  for (int64_t direction = 0; direction < shape.dims[1]; ++direction) {
    if (id == BENCHRNN_BIAS) {
      write_biases(problem, vectors, direction);
      continue;
    }
    for (int64_t gate = 0; gate < 3; ++gate)
      vectors.write(vectors.read(direction, gate), direction * 3 + kPeepholePlaces[gate]);
  }
}

}  // namespace benchrnn::onnx
