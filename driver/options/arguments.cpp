#include "driver/options/arguments.hpp"

#include <algorithm>
#include <utility>

#include "driver/arrays/data_set.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/batch_words.hpp"
#include "driver/options/files.hpp"
#include "driver/options/onnx_cases.hpp"
#include "driver/options/random_case.hpp"
#include "driver/options/verbose_log.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDeepestNesting = 32;
constexpr int64_t kMostInclusions = 100'000;
constexpr size_t kMostBatchBytes = size_t{256} << 20;
constexpr size_t kLongestWord = 16384;

// An error whose message already has the file and line.
struct LocatedError : UsageError {
  using UsageError::UsageError;
};

[[noreturn]] void refuse_unknown(std::string_view name) {
  Names names;
  for (const auto& option : case_options()) names.push_back(option.name);
  for (const auto& option : run_options()) names.push_back(option.name);
  for (const auto& directive : directives()) names.push_back(directive.name);
  const std::string_view nearest = nearest_name(name, names);
  throw UsageError(nearest.empty() ? "no such option; --help lists them"
                                   : fmt::format("no such option; did you mean --{}?", nearest));
}

std::string printable(std::string_view word) {
  const std::string escaped = fmt::format("{:?}", word.substr(0, 120));
  const bool is_plain = word.find_first_of("\\\"") != word.npos || escaped.find('\\') == word.npos;
  return is_plain && word.size() <= 120 ? std::string(word) : escaped;
}

// A shell does not split at a no-break space. One in an option's value may be part of a path.
void refuse_joined_words(std::string_view word) {
  const std::string plain = with_plain_spaces(word);
  const bool may_be_path =
      word.starts_with("--") && plain.find(" -") == plain.npos && plain.find(' ') > plain.find('=');
  if (plain != word && !may_be_path)
    throw UsageError("it holds a no-break or other unusual space; type a plain one");
}

bool names_path(std::string_view values) {
  return values.starts_with("FILE") || values == "DIR" || values == "BACKEND" ||
         values.ends_with("PATH");
}

// Expands a leading ~ in each path of a comma list.
std::string with_homes(std::string_view list) {
  std::vector<std::string> paths;
  for (const std::string_view path : split(list, ',')) paths.push_back(with_home(path));
  return join(Names(paths.begin(), paths.end()), ",");
}

Descriptor descriptor_of(std::string_view word, const ref::Shape& known) try {
  return read_descriptor(word, known);
} catch (const UsageError&) {
  if (std::error_code ignored; !fs::is_regular_file(word, ignored)) throw;
  throw UsageError(fmt::format("a file needs an option before it, as in --{}=FILE",
                               word.ends_with(".onnx") ? "from-onnx" : "batch"));
}

class Reader {
 public:
  Reader(FileCache& files, const std::function<void(const CaseGroup&)>& visit)
      : files_(files), visit_(visit) {}

  RunSettings read_command_line(const std::vector<std::string>& words) {
    for (const std::string& word : words) read_located(word, [] { return "command line"; });
    // --version then describes the backend in force.
    if (run_.version && !settings_.items(*find_case_option("backend")).empty()) read_word("sic1");
    const bool runs_cases = !(run_.help || run_.version || run_.merge || run_.compare);
    if (runs_cases && has_unused_data_) read_implied_problem();
    if (runs_cases && has_problem_ && !unused_option_.empty()) {
      throw UsageError(fmt::format(
          "command line: {}: an option applies to the problems after it, and none follows; move it "
          "to the left",
          unused_option_));
    }
    return run_;
  }

 private:
  void read_located(std::string_view word, const auto& location) {
    try {
      read_word(word);
    } catch (const LocatedError&) {
      throw;
    } catch (const UsageError& error) {
      throw LocatedError(fmt::format("{}: {}: {}", location(), printable(word), error.what()));
    }
  }

  void read_word(std::string_view word) {
    if (word.size() > kLongestWord) throw UsageError("a word is limited to 16384 bytes");
    require_text(word);
    require_plain_dashes(word);
    if (open_files_.empty()) refuse_joined_words(word);
    if (word == "-h") {
      run_.help = true;
    } else if (word.starts_with("-v") && !word.starts_with("-ve")) {
      read_option("verbose", word.substr(2), word);
    } else if (word.starts_with("--")) {
      const size_t equals = word.find('=');
      read_option(word.substr(2, equals - 2),
                  equals == word.npos ? std::nullopt : std::optional(word.substr(equals + 1)),
                  word);
    } else if (word.starts_with('-')) {
      throw UsageError("an option starts with two dashes");
    } else if (run_.merge || run_.compare) {
      run_.stored_runs.emplace_back(word);
    } else {
      if (word.empty()) throw UsageError("an empty argument is neither a problem nor an option");
      read_problem(word);
    }
  }

  void read_problem(std::string_view word) {
    const std::vector<std::string>& data = settings_.items(*find_case_option("data"));
    const Descriptor descriptor =
        descriptor_of(word, data.empty() ? ref::Shape{0, 0, 0} : sizes_in(data[0]));
    emit({settings_, settings_.combinations(),
          [&](const CaseVisitor& visit) { settings_.expand(descriptor, visit); }});
  }

  const ref::Shape& sizes_in(const std::string& data) {
    if (!data_sizes_.contains(data)) data_sizes_[data] = DataSet(data).sizes();
    return data_sizes_[data];
  }

  // If no problem follows --data, the arrays' shapes give one.
  void read_implied_problem() try {
    if (!std::filesystem::exists(settings_.first_case().data_directory))
      throw UsageError("no such folder or archive");
    read_problem("");
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("command line: --data: {}", error.what()));
  }

  void read_option(std::string_view name, std::optional<std::string_view> given,
                   std::string_view word) {
    const auto value = [&](std::string_view values) {
      if (!given) throw UsageError(fmt::format("needs a value, as in --{}={}", name, values));
      return names_path(values) ? with_homes(*given) : std::string(*given);
    };
    if (const RunOption* option = find_run_option(name)) {
      const Field<RunSettings>& field = option->field;
      const std::string text =
          field.values.empty() ? std::string(given.value_or("true")) : value(field.values);
      field.read(run_, text.empty() ? field.write(RunSettings()) : text);
    } else if (const CaseOption* option = find_case_option(name)) {
      settings_.set(*option, value(option->field.values));
      if (name == "data") has_unused_data_ = open_files_.empty() && !given->empty();
      if (open_files_.empty() && unused_option_.empty()) unused_option_ = word;
    } else if (name == "batch") {
      read_batch(value("FILE"));
    } else if (name == "random") {
      read_random(read_integer(value("N"), 1, INT32_MAX));
    } else if (name == "from-verbose") {
      read_verbose_log(value("FILE"));
    } else if (name == "from-onnx") {
      read_onnx(value("FILE"));
    } else if (name == "reset" && !given) {
      settings_.reset();
    } else if (name != "rnn" || given) {
      refuse_unknown(name);
    }
  }

  void read_batch(std::string_view name) {
    const fs::path path = find_input(name, folders_);
    const fs::path identity = fs::absolute(path).lexically_normal();
    if (std::ranges::find(open_files_, identity) != open_files_.end()) {
      throw UsageError("the file includes itself; remove this line");
    }
    if (open_files_.size() == kDeepestNesting) throw UsageError("batch files nest at most 32 deep");
    if (!files_.contains(identity)) files_[identity] = read_text_file(path);
    const std::string& text = files_[identity];
    batch_bytes_ += text.size();
    if (++inclusions_ > kMostInclusions || batch_bytes_ > kMostBatchBytes) {
      throw UsageError("a run includes batch files at most 100,000 times, and 256 MiB in all");
    }
    look_first_in(path.parent_path());

    open_files_.push_back(identity);
    BatchWords words(text);
    std::optional<Settings> outside;  // the settings to restore after a pasted command
    int pasted_line = 0;
    while (const auto word = words.next()) {
      if (std::exchange(pasted_line, words.pasted_line()) != words.pasted_line()) {
        if (outside) settings_ = *outside;
        outside = pasted_line == 0 ? std::nullopt : std::optional(settings_);
        if (outside) settings_.reset_case();
      }
      read_located(*word, [&] { return fmt::format("{}:{}", path.string(), words.line()); });
      // An inner file may have come from another folder, which holds a file of the same name.
      if (word->starts_with("--batch")) look_first_in(path.parent_path());
    }
    if (outside) settings_ = *outside;
    open_files_.pop_back();
  }

  void look_first_in(const fs::path& folder) {
    std::erase(folders_, folder);
    folders_.push_back(folder);
  }

  void read_random(int64_t count) {
    const int64_t first = std::exchange(random_cases_, random_cases_ + count);
    emit({settings_, static_cast<double>(count), [&](const CaseVisitor& visit) {
            for (int64_t at = first; at < first + count; ++at) visit(random_case(settings_, at));
          }});
  }

  void read_verbose_log(const std::string& path) {
    const fs::path key = fs::absolute(path);
    if (!files_.contains(key)) files_[key] = batch_from_verbose_log(path);
    const Settings before = settings_;
    open_files_.push_back(key);
    BatchWords words(files_[key]);
    const bool has_engine =
        before.first_case().engine.has_value();  // the user's overrides the log's
    while (const auto word = words.next()) {
      if (!has_engine || !word->starts_with("--engine=")) read_word(*word);
    }
    open_files_.pop_back();
    settings_ = before;
  }

  void read_onnx(const std::string& path) {
    if (path.empty()) throw UsageError("needs a value, as in --from-onnx=FILE");
    visit_onnx_cases(path, settings_, [&](const CaseGroup& group) { emit(group); });
  }

  void emit(const CaseGroup& group) {
    has_problem_ = true;
    has_unused_data_ = false;
    unused_option_.clear();
    visit_(group);
  }

  FileCache& files_;
  const std::function<void(const CaseGroup&)>& visit_;
  RunSettings run_;
  Settings settings_;
  std::vector<fs::path> open_files_, folders_;
  int64_t inclusions_ = 0, random_cases_ = 0;
  size_t batch_bytes_ = 0;
  std::map<std::string, ref::Shape> data_sizes_;
  bool has_problem_ = false, has_unused_data_ = false;
  std::string unused_option_;  // the first on the command line since the last problem
};

}  // namespace

const std::vector<Directive>& directives() {
  static const std::vector<Directive> table{
      {"batch", "FILE", "read more options and problems from the file"},
      {"random", "N", "draw N valid problems from --seed, within the options in force"},
      {"from-verbose", "FILE", "take the distinct RNN problems of an ONEDNN_VERBOSE log"},
      {"from-onnx", "FILE", "take a model's LSTM, GRU and RNN nodes, with their weights"},
      {"reset", "", "restore the defaults of the problem options"},
      {"rnn", "", "ignored; benchdnn needs it"},
  };
  return table;
}

RunSettings read_arguments(const std::vector<std::string>& words, FileCache& files,
                           const std::function<void(const CaseGroup&)>& visit) {
  return Reader(files, visit).read_command_line(words);
}

}  // namespace benchrnn
