#include "driver/report/json_text.hpp"

#include "driver/report/json_fields.hpp"
#include "driver/timing/statistics.hpp"

namespace benchrnn {

void fields(RunHeader& it, auto&& field) {
  field("schema", it.schema);
  field("revision", it.revision, kOptional);
  field("version", it.version);
  field("libraries", it.libraries);
  field("host", it.host);
  field("processor", it.processor);
  field("threads", it.threads);
  field("seed", it.seed);
  field("arguments", it.arguments);
  field("cases", it.cases);
  field("shard", it.shard);
  field("shards", it.shards);
  field("batch_digest", it.batch_digest);
  field("has_baseline", it.has_baseline);
  field("fail_on_skip", it.fails_on_skip, kOptional);
  field("max_slowdown_percent", it.max_slowdown_percent);
}

void fields(FailureGroup& it, auto&& field) {
  field("fault", it.fault);
  field("repro", it.repro);
  field("cases", it.cases);
  field("reason", it.reason, kOptional);
  field("place", it.place, kOptional);
  field("wrong_tensors", it.wrong_tensors, kOptional);
  field("fixed_sizes", it.has_fixed_sizes, kOptional);
}

void fields(RunEnd& it, auto&& field) { field("cases", it.cases); }

namespace {

constexpr std::array<std::string_view, 4> kRecordTypes{"header", "case", "shrunk", "end"};

}  // namespace

std::string write_record(const StoredRecord& record) {
  Json json{{"type", kRecordTypes[record.index()]}};
  json.update(std::visit([](const auto& it) { return encode(it); }, record));
  if (const auto* result = std::get_if<Result>(&record);
      result != nullptr && result->is_compared()) {
    json["ratio"]["verdict"] = name_of(judge_ratio(result->ratio));
  }
  return line_of(json);
}

StoredRecord read_record(std::string_view line) {
  return parsing(line, [](const Json& json) -> StoredRecord {
    const auto type = json.at("type").get<std::string>();
    if (type == kRecordTypes[1]) return decode<Result>(json);
    if (type == kRecordTypes[2]) return decode<FailureGroup>(json);
    if (type == kRecordTypes[3]) return decode<RunEnd>(json);
    if (json.at("schema") != RunHeader().schema) {
      throw std::invalid_argument("its schema is " + json.at("schema").dump() +
                                  "; upgrade benchrnn");
    }
    return decode<RunHeader>(json);
  });
}

}  // namespace benchrnn
