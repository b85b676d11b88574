#include "driver/report/json_text.hpp"
#include "driver/report/output_file.hpp"
#include "driver/report/reporter.hpp"

namespace benchrnn {
namespace {

class JsonReporter final : public Reporter {
 public:
  JsonReporter(const std::string& path, const RunHeader& header, size_t kept_bytes)
      : file_(path, kept_bytes), is_resumed_(kept_bytes > 0) {
    file_.write(is_resumed_ ? "\n" : write_record(header));
    file_.flush();
  }

  void report(const Result& result) override {
    if (!is_resumed_ || result.source) file_.write(write_record(result));
  }

  void pause(double /*share_done*/) override { file_.flush(); }

  void finish(const Summary& summary) override {
    for (const FailureGroup& group : summary.failure_groups) file_.write(write_record(group));
    if (!summary.is_interrupted && summary.incomplete_because.empty()) {
      file_.write(write_record(RunEnd{summary.tests()}));
    }
    file_.flush();
  }

 private:
  OutputFile file_;
  bool is_resumed_;
};

}  // namespace

std::unique_ptr<Reporter> make_json_reporter(const std::string& path, const RunHeader& header,
                                             size_t kept_bytes) {
  return std::make_unique<JsonReporter>(path, header, kept_bytes);
}

}  // namespace benchrnn
