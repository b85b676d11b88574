#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "driver/options/words.hpp"
#include "driver/report/lines.hpp"
#include "driver/report/output_file.hpp"
#include "driver/report/reporter.hpp"

namespace benchrnn {
namespace {

// XML has no place for control characters, U+FFFE, U+FFFF, or bytes that are not UTF-8.
std::string as_xml_text(const std::string& raw) {
  std::string text = as_utf8(raw);
  for (const char* refused : {"\uFFFE", "\uFFFF"}) {
    for (size_t at = 0; (at = text.find(refused, at)) != text.npos;) text.replace(at, 3, "\uFFFD");
  }
  return text;
}

// The suite's counts come first in the file, so the cases wait in memory until the end.
class JunitReporter final : public Reporter {
 public:
  JunitReporter(const std::string& path, const RunHeader& header)
      : file_(path), suite_(document_.append_child("testsuites").append_child("testsuite")) {
    suite_.append_attribute("name") = "benchrnn";
    suite_.append_attribute("hostname") = as_xml_text(header.host).c_str();
    file_.write("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    file_.flush();
  }

  void report(const Result& result) override {
    pugi::xml_node test = add_case(result.cell + "." + result.config, result.repro);
    test.append_attribute("time") = fmt::format("{:.3f}", result.milliseconds / 1e3).c_str();
    seconds_ += result.milliseconds / 1e3;
    const std::string message = fmt::format("{}: {}", name_of(result.status), result.reason);
    if (is_failure(result.status)) {
      add_outcome(test, "failure", message).text() =
          as_xml_text(detail_lines(result) + case_line(result)).c_str();
    } else if (result.status == Status::skipped || result.status == Status::mistrusted ||
               result.status == Status::known_failure || result.status == Status::listed) {
      add_outcome(test, "skipped", message);
    }
  }

  void finish(const Summary& summary) override {
    // A viewer must not show green for a run that exits otherwise.
    if (summary.is_interrupted || !summary.incomplete_because.empty()) {
      add_outcome(add_case("benchrnn", "the whole run"), "error",
                  summary.is_interrupted ? "interrupted" : summary.incomplete_because);
    }
    if (summary.too_slow > 0) {
      add_outcome(add_case("benchrnn", "--max-slowdown"), "failure",
                  fmt::format("{} problems are slower than allowed", summary.too_slow));
    }
    suite_.append_attribute("tests") = tests_;
    suite_.append_attribute("failures") = outcomes_["failure"];
    suite_.append_attribute("errors") = outcomes_["error"];
    suite_.append_attribute("skipped") = outcomes_["skipped"];
    suite_.append_attribute("time") = fmt::format("{:.3f}", seconds_).c_str();
    std::ostringstream text;
    document_.save(
        text, " ",
        pugi::format_default | pugi::format_no_declaration | pugi::format_skip_control_chars);
    file_.write(text.view());
    file_.flush();
  }

 private:
  pugi::xml_node add_case(const std::string& group, const std::string& name) {
    ++tests_;
    pugi::xml_node test = suite_.append_child("testcase");
    test.append_attribute("classname") = group.c_str();
    // Viewers merge the cases that have one name.
    const int64_t repeat = ++names_[name];
    test.append_attribute("name") =
        as_xml_text(repeat == 1 ? name : fmt::format("{} (repeat {})", name, repeat)).c_str();
    return test;
  }

  pugi::xml_node add_outcome(pugi::xml_node test, const char* kind, const std::string& message) {
    ++outcomes_[kind];
    pugi::xml_node outcome = test.append_child(kind);
    outcome.append_attribute("message") = as_xml_text(message).c_str();
    return outcome;
  }

  OutputFile file_;
  pugi::xml_document document_;
  pugi::xml_node suite_;
  int64_t tests_ = 0;
  std::map<std::string, int64_t> outcomes_, names_;
  double seconds_ = 0;
};

}  // namespace

std::unique_ptr<Reporter> make_junit_reporter(const std::string& path, const RunHeader& header) {
  return std::make_unique<JunitReporter>(path, header);
}

}  // namespace benchrnn
