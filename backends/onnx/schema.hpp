// The parts of onnx.proto, and of the LSTM, GRU and RNN operators, that benchrnn reads and writes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace benchrnn::onnx {

// Protocol Buffers' encodings of a field.
enum class Wire : uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

// Field numbers, by message.
struct ModelProto {
  static constexpr int kIrVersion = 1, kProducerName = 2, kGraph = 7, kOpsetImport = 8,
                       kFunctions = 25;
};
struct OperatorSetIdProto {
  static constexpr int kVersion = 2;
};
struct GraphProto {
  static constexpr int kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12,
                       kValueInfo = 13;
};
struct FunctionProto {
  static constexpr int kName = 1, kInput = 4, kOutput = 5, kNode = 7, kDomain = 10,
                       kAttributeProto = 11, kValueInfo = 12, kOverload = 13;
};
struct NodeProto {
  static constexpr int kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7,
                       kOverload = 8;
};
struct AttributeProto {
  static constexpr int kName = 1, kF = 2, kI = 3, kS = 4, kT = 5, kG = 6, kFloats = 7, kInts = 8,
                       kStrings = 9, kGraphs = 11, kType = 20, kRefAttrName = 21;
};
struct TensorProto {
  static constexpr int kDims = 1, kDataType = 2, kFloatData = 4, kInt32Data = 5, kInt64Data = 7,
                       kName = 8, kRawData = 9, kDoubleData = 10, kExternalData = 13,
                       kDataLocation = 14;
};
struct StringStringEntryProto {
  static constexpr int kKey = 1, kValue = 2;
};
// With the messages nested in it: type.tensor_type.shape.dim.
struct ValueInfoProto {
  static constexpr int kName = 1, kType = 2, kTensorType = 1, kElemType = 1, kShape = 2, kDim = 1,
                       kDimValue = 1, kDimParam = 2;
};

enum class AttributeType : uint8_t { real = 1, integer = 2, text = 3, reals = 6, texts = 8 };

enum class DataType : int32_t {
  undefined = 0,
  f32 = 1,
  u8 = 2,
  s8 = 3,
  s32 = 6,
  s64 = 7,
  f16 = 10,
  f64 = 11,
  bf16 = 16,
};

// In the order of ref::FunctionKind and benchrnn_function_kind.
inline constexpr std::array<std::string_view, 11> kFunctionNames{
    "Relu",       "Tanh",        "Sigmoid", "Affine",   "LeakyRelu", "ThresholdedRelu",
    "ScaledTanh", "HardSigmoid", "Elu",     "Softsign", "Softplus"};

// The specification takes a function's default alpha and beta from the operator of the same name.
// Affine and ScaledTanh are no operators.
constexpr bool has_defaults(size_t function) {
  return kFunctionNames[function] != "Affine" && kFunctionNames[function] != "ScaledTanh";
}

// An operator's inputs, in order.
enum class Input : uint8_t { x, w, r, b, sequence_lens, initial_h, initial_c, p };
inline constexpr std::array<const char*, 8> kInputNames{
    "X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P"};

// Where ONNX keeps each of benchrnn's gates. An LSTM's i f g o are stored as i o f c, and its
// peepholes i f o as i o f. A GRU's are in the same order.
inline constexpr std::array<int64_t, 4> kLstmGatePlaces{0, 2, 3, 1};
inline constexpr std::array<int64_t, 3> kPeepholePlaces{0, 2, 1};

constexpr int64_t place_of_gate(int64_t gate, int64_t gates) {
  return gates == 4 ? kLstmGatePlaces[gate] : gate;
}

}  // namespace benchrnn::onnx
