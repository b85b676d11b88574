// Problem descriptors: lXtXmbXsicXslcXdhcXdicXnNAME.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "ref/problem.hpp"

namespace benchrnn {

inline constexpr int64_t kLargestDimension = INT32_MAX;

struct Dimension {
  std::string_view key;
  int64_t ref::Shape::* size;
};

inline constexpr std::array<Dimension, 7> kDimensions{{
    {"l", &ref::Shape::layers},
    {"t", &ref::Shape::steps},
    {"mb", &ref::Shape::batch},
    {"sic", &ref::Shape::state_channels},
    {"slc", &ref::Shape::input_channels},
    {"dhc", &ref::Shape::hidden_channels},
    {"dic", &ref::Shape::output_channels},
}};

struct Descriptor {
  ref::Shape shape;
  std::string name;
};

// `known` has the sizes that stand in for missing fields, and 0 for the others.
Descriptor read_descriptor(std::string_view word, const ref::Shape& known = {0, 0, 0});
std::string write_descriptor(const ref::Shape& shape, std::string_view name);

// Whether the name, as it stands, is harmless in a shell command and in a CSV cell.
bool is_ordinary_name(std::string_view name);

}  // namespace benchrnn
