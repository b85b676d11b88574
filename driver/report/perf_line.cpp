#include "driver/report/perf_line.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "driver/model/usage_error.hpp"
#include "driver/options/case_options.hpp"
#include "driver/options/descriptor.hpp"

namespace benchrnn {
namespace {

// One %field%, with its modifiers, applied to a result.
struct Use {
  const Result& result;
  char statistic;  // '-', '0', '+', or none
  double unit;

  [[nodiscard]] double milliseconds() const {
    const Timing& time = result.measured.time;
    if (statistic == '+') return time.max;
    return statistic == '0' ? time.mean : time.min;
  }
  [[nodiscard]] std::string scaled(auto value) const {
    return fmt::format("{:g}", static_cast<double>(value) / unit);
  }
  [[nodiscard]] std::string per_second(auto amount) const {
    return scaled(1e3 * static_cast<double>(amount) / milliseconds());
  }
  // The second creation finds the library's cache warm.
  [[nodiscard]] std::string creation(double first, double again) const {
    if (statistic == '-') return scaled(std::min(first, again));
    return scaled(statistic == '0' ? (first + again) / 2 : std::max(first, again));
  }
};

using PerfField = std::function<std::string(const Use&)>;

PerfField option(std::string_view name) {
  return [=](const Use& use) { return option_value(*use.result.source, name); };
}

std::string attributes(const Use& use) {
  std::string text;
  for (const CaseOption& attribute : case_options()) {
    if (!attribute.name.starts_with("attr-")) continue;
    const std::string value = attribute.field.write(*use.result.source);
    if (value != attribute.field.write(Case()))
      text += fmt::format("--{}={} ", attribute.name, value);
  }
  return text;
}

std::map<std::string_view, PerfField> make_fields() {
  using U = const Use&;
  const auto io_bytes = [](U u) {
    return u.result.measured.input_bytes + u.result.measured.output_bytes;
  };
  std::map<std::string_view, PerfField> fields{
      {"stag", option("tag")},
      {"attr", attributes},
      {"driver", [](U) { return "rnn"; }},
      {"engine", [](U u) { return u.result.source->device().is_gpu ? "gpu" : "cpu"; }},
      {"impl", [](U u) { return u.result.measured.implementation; }},
      {"idx", [](U u) { return fmt::to_string(u.result.index); }},
      {"name", [](U u) { return u.result.name; }},
      {"prb", [](U u) { return u.result.repro; }},
      {"desc", [](U u) { return write_descriptor(u.result.source->problem, u.result.name); }},
      {"time", [](U u) { return u.scaled(u.milliseconds()); }},
      {"ops", [](U u) { return u.scaled(u.result.operations); }},
      {"flops", [](U u) { return u.per_second(u.result.operations); }},
      {"ibytes", [](U u) { return u.scaled(u.result.measured.input_bytes); }},
      {"obytes", [](U u) { return u.scaled(u.result.measured.output_bytes); }},
      {"iobytes", [=](U u) { return u.scaled(io_bytes(u)); }},
      {"bw", [=](U u) { return u.per_second(io_bytes(u)); }},
      {"cpdtime",
       [](U u) {
         return u.creation(u.result.measured.create_ms, u.result.measured.create_again_ms);
       }},
      {"cptime",
       [](U u) {
         return u.creation(u.result.measured.prepare_ms, u.result.measured.prepare_again_ms);
       }},
      {"ctime",
       [](U u) {
         const Measurement& m = u.result.measured;
         return u.creation(m.create_ms + m.prepare_ms, m.create_again_ms + m.prepare_again_ms);
       }},
      {"median", [](U u) { return u.scaled(u.result.measured.time.median); }},
      {"low", [](U u) { return u.scaled(u.result.measured.time.low); }},
      {"high", [](U u) { return u.scaled(u.result.measured.time.high); }},
      {"spread", [](U u) { return u.scaled(u.result.measured.time.spread); }},
      {"settled", [](U u) { return fmt::to_string(u.result.measured.time.settled); }},
      {"workspace", [](U u) { return u.scaled(u.result.measured.workspace_bytes); }},
      {"scratch", [](U u) { return u.scaled(u.result.measured.scratch_bytes); }},
  };
  for (const auto* name :
       {"alg", "cfg", "prop", "activation", "direction", "flags", "mb", "ctx-init", "ctx-exe"}) {
    fields[name] = option(name);
  }
  // benchdnn counts cycles only in a special build, and prints nothing for other drivers' fields.
  for (const auto* name : {"clocks", "freq"}) fields[name] = [](U) { return "0"; };
  for (const auto* name :
       {"axis", "dir", "dt", "group", "sdt", "ddt", "dtag", "tag", "stat_tag", "wtag"}) {
    fields[name] = [](U) { return ""; };
  }
  return fields;
}

const PerfField& find_field(std::string_view name) {
  static const auto fields = make_fields();
  if (const auto found = fields.find(name); found != fields.end()) return found->second;
  Names names;
  for (const auto& entry : fields) names.push_back(entry.first);
  throw UsageError(fmt::format("%{}% is no field; the fields are {}", name, join(names, ", ")));
}

std::string expanded(std::string_view perf_template) {
  constexpr std::string_view kShape =
      "perf,%engine%,%impl%,%name%,{},%Gops%,%+ctime%,%-time%,%-Gflops%,%0time%,%0Gflops%";
  if (perf_template == "def") return fmt::format(kShape, "%prb%");
  if (perf_template != "csv") return std::string(perf_template);
  return fmt::format(kShape, "%prop%,%cfg%,%stag%,%alg%,%activation%,%direction%,%attr%,%desc%");
}

struct Reference {
  char statistic = 0;
  std::string_view unit_and_name, name;
  double unit = 1;
};

std::string render(std::string_view perf_template,
                   const std::function<std::string(const Reference&)>& fill_in) {
  const std::string text = expanded(perf_template);
  const Names parts = split(text, '%');
  if (parts.size() % 2 == 0) throw UsageError("a field lacks its closing %, as in %time%");
  std::string line(parts[0]);
  for (size_t at = 1; at < parts.size(); at += 2) {
    Reference field{0, parts[at], parts[at]};
    if (field.name.find_first_of("-0+") == 0) {
      field.statistic = field.name[0];
      field.unit_and_name = field.name = field.name.substr(1);
    }
    if (field.name.find_first_of("KMG") == 0) {
      field.unit = std::pow(1e3, 1 + std::string_view("KMG").find(field.name[0]));
      field.name.remove_prefix(1);
    }
    line.append(fill_in(field)).append(parts[at + 1]);
  }
  return line + '\n';
}

// The csv template quotes every field. The others are as benchdnn prints them, but for text of the
// user's or the backend's that a spreadsheet would split or evaluate.
std::string as_cell(const Result& result, std::string_view field, const std::string& text) {
  const bool is_ordinary = is_ordinary_name(result.name);
  if (result.source->perf_template == "csv") {
    const bool has_quotes = field == "name" && is_ordinary && text.starts_with('"');
    return has_quotes ? text : csv_quoted(text);
  }
  const bool holds_name = field == "name" || field == "prb" || field == "desc";
  const bool is_plain = holds_name ? is_ordinary && text.find(',') == text.npos
                                   : field != "impl" || is_plain_cell(text);
  return is_plain ? text : csv_quoted(text);
}

}  // namespace

void check_perf_template(std::string_view text) try {
  render(text, [](const Reference& field) { return find_field(field.name), std::string(); });
} catch (const UsageError& error) {
  throw UsageError(fmt::format("--perf-template={}: {}", text, error.what()));
}

std::string perf_header(std::string_view perf_template) {
  static const std::map<char, std::string> prefixes{
      {0, ""}, {'-', "min_"}, {'0', "avg_"}, {'+', "max_"}};
  return fmt::format("Template entries: {}\n", expanded(perf_template)) +
         render(perf_template, [](const Reference& field) {
           return prefixes.at(field.statistic) + std::string(field.unit_and_name);
         });
}

std::string perf_line(const Result& result) {
  return render(result.source->perf_template, [&](const Reference& field) {
    return as_cell(result, field.name,
                   find_field(field.name)({result, field.statistic, field.unit}));
  });
}

}  // namespace benchrnn
