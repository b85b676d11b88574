// Records as JSON. A record gets both directions from one `fields` function in this namespace.
#pragma once

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "driver/model/result.hpp"

namespace benchrnn {

using Json = nlohmann::ordered_json;

// An optional field is left out while it has its default.
inline constexpr bool kOptional = true;

void fields(WrongElement& it, auto&& field) {
  field("place", it.place);
  field("expected", it.expected);
  field("got", it.got);
  field("allowed", it.allowed);
  field("index", it.index, kOptional);
}

void fields(WrongTensor& it, auto&& field) {
  field("tensor", it.tensor);
  field("wrong", it.wrong);
  field("total", it.total);
  field("at_least", it.at_least, kOptional);
  field("norm_excess", it.norm_excess, kOptional);
  field("bias_excess", it.bias_excess, kOptional);
  field("first", it.first, kOptional);
  field("first_index", it.first_index, kOptional);
  field("worst", it.worst);
}

void fields(ref::Shape& it, auto&& field) {
  field("l", it.layers);
  field("t", it.steps);
  field("mb", it.batch);
  field("sic", it.state_channels);
  field("slc", it.input_channels);
  field("dhc", it.hidden_channels);
  field("dic", it.output_channels);
}

void fields(Timing& it, auto&& field) {
  field("runs", it.runs);
  field("min_ms", it.min);
  field("mean_ms", it.mean);
  field("max_ms", it.max);
  field("median_ms", it.median);
  field("low_ms", it.low);
  field("high_ms", it.high);
  field("spread", it.spread);
  field("settled", it.settled);
  field("busy", it.busy, kOptional);
  field("samples_ms", it.samples);
}

void fields(Estimate& it, auto&& field) {
  field("median", it.median);
  field("low", it.low);
  field("high", it.high);
  field("bounded", it.is_bounded);
  field("busy", it.busy, kOptional);
}

void fields(Measurement& it, auto&& field) {
  field("implementation", it.implementation);
  field("threads", it.threads, kOptional);
  field("workspace_bytes", it.workspace_bytes, kOptional);
  field("scratch_bytes", it.scratch_bytes, kOptional);
  field("input_bytes", it.input_bytes, kOptional);
  field("output_bytes", it.output_bytes, kOptional);
  field("create_ms", it.create_ms, kOptional);
  field("prepare_ms", it.prepare_ms, kOptional);
  field("create_again_ms", it.create_again_ms, kOptional);
  field("prepare_again_ms", it.prepare_again_ms, kOptional);
  field("time", it.time, kOptional);
}

void fields(Result& it, auto&& field) {
  field("index", it.index);
  field("status", it.status);
  field("reason", it.reason, kOptional);
  field("place", it.place, kOptional);
  field("backtrace", it.backtrace, kOptional);
  field("repro", it.repro);
  field("name", it.name, kOptional);
  field("alg", it.cell, kOptional);
  field("cfg", it.config, kOptional);
  field("prop", it.purpose, kOptional);
  field("problem", it.problem, kOptional);
  field("operations", it.operations, kOptional);
  field("shape", it.shape, kOptional);
  field("ms", it.milliseconds);
  field("faults", it.faults, kOptional);
  field("explaining_activation_error", it.explaining_activation_error, kOptional);
  field("wrong_tensors", it.wrong_tensors, kOptional);
  field("error_ratio", it.error_ratio, kOptional);
  field("measured", it.measured, kOptional);
  field("baseline", it.baseline, kOptional);
  field("ratio", it.ratio, kOptional);
  field("note", it.note, kOptional);
  field("lacks_memory", it.lacks_memory, kOptional);
  field("known_bug", it.known_bug, kOptional);
  field("from_timing", it.is_from_timing, kOptional);
  field("fixed", it.is_fixed, kOptional);
  field("ended_worker", it.needs_new_worker, kOptional);
  field("own_threads", it.has_own_threads, kOptional);
}

template <class Value>
concept Record = requires(Value& value) { fields(value, [](auto&&...) {}); };

template <class Value>
concept List = requires(Value& list) { list.emplace_back(); };

template <class Value>
Json encode(const Value& value) {
  Json into;
  if constexpr (Record<Value>) {
    // The visitor only reads.
    fields(const_cast<Value&>(value),
           [&]<class Member>(const char* key, const Member& member, bool is_optional = false) {
             if (!is_optional || member != Member()) into[key] = encode(member);
           });
    return into;
  } else if constexpr (List<Value>) {
    into = Json::array();
    for (const auto& item : value) into.push_back(encode(item));
    return into;
  } else if constexpr (std::is_same_v<Value, Status>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<Value, double>) {
    // JSON has no number for these.
    if (std::isnan(value)) return "nan";
    if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
    return value;
  } else {
    return value;
  }
}

template <class Value>
Value decode(const Json& json) {
  Value value{};
  if constexpr (Record<Value>) {
    fields(value, [&]<class Member>(const char* key, Member& member, bool is_optional = false) {
      if (!is_optional || json.contains(key)) member = decode<Member>(json.at(key));
    });
  } else if constexpr (List<Value>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) {
      value.push_back(decode<typename Value::value_type>(item));
    }
  } else if constexpr (std::is_same_v<Value, Status>) {
    const auto* name = std::ranges::find(kStatusNames, json.get<std::string>());
    if (name == kStatusNames.end()) throw std::invalid_argument("unknown status " + json.dump());
    value = Status(name - kStatusNames.begin());
  } else if constexpr (std::is_same_v<Value, double>) {
    value = json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>();
  } else {
    json.get_to(value);
  }
  return value;
}

// A backend's own words may be any bytes.
inline std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

auto parsing(std::string_view line, const auto& read) {
  try {
    return read(Json::parse(line));
  } catch (const Json::exception& error) {
    throw std::invalid_argument(error.what());
  }
}

}  // namespace benchrnn
