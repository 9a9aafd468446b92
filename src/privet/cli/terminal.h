// The caller of the program: it names files, and reads standard output and standard error.
#pragma once

#include "privet/base/options.h"
#include "privet/cli/caller.h"

namespace privet::cli {

class Terminal final : public Caller {
 public:
  explicit Terminal(const Options& options) : options_(options) {}

  data::Dataset dataset(std::string_view flag) const override;
  data::Dataset rows(data::Dataset declarations) const override;
  train::Model model() const override;

  void answer(const Json& answer, const Readable& readable) override;  // As JSON with --json.
  void tell(const std::string& message) override;

  bool holds_models() const override { return false; }
  bool wants_checkpoint() override;

 private:
  const Options& options_;
  bool stepping_ = false;
};

}  // namespace privet::cli
