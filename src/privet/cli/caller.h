// Whoever runs a command: the terminal, or Python. It supplies the inputs and takes the answer.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "privet/base/json.h"

namespace privet::data {
struct Dataset;
}
namespace privet::train {
struct Model;
}

namespace privet::cli {

using Readable = std::function<std::string(const Json& answer)>;

class Caller {
 public:
  virtual ~Caller() = default;

  virtual data::Dataset dataset(std::string_view flag) const = 0;
  virtual data::Dataset rows(data::Dataset declarations) const = 0;  // Those of "file".
  virtual train::Model model() const = 0;

  virtual void answer(const Json& answer, const Readable& readable) = 0;
  virtual void tell(const std::string& message) = 0;  // A line for the curator.

  // Whether it can use a model that is only in the ledger, so that none need be written.
  virtual bool holds_models() const = 0;

  // Asked before each training step or part of a file. True once each time it has asked to stop.
  virtual bool wants_checkpoint() = 0;
};

}  // namespace privet::cli
