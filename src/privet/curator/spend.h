// The one path by which budget is spent: look up the name, plan, read, charge, draw, store.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "privet/base/json.h"
#include "privet/base/options.h"
#include "privet/ledger/ledger.h"

namespace privet::data {
struct Dataset;
}

namespace privet::curator {

// The flags that every spending command takes.
struct Spending {
  std::optional<std::string> name;
  std::optional<std::string> note;
  std::optional<std::uint64_t> insecure_seed;
  bool dry_run = false;
  bool resume = false;  // Finish an earlier entry of the same request, and never charge.

  static Spending from(const Options& options);
};

struct Answer {
  Json json;
  std::string attachment;           // The model file, if there is one.
  std::int64_t unmarked_steps = 0;  // Training steps that no checkpoint has marked as used.
};

struct Job {
  std::string summary;  // One line for the history: "mean of age by sex".
  Json details;         // All that decides the answer, with the declarations used. No paths.
  std::function<ledger::Stages(const ledger::Terms&)> plan;  // From public values alone.
  std::function<Json()> preview;                             // The answer of a dry run.
  std::function<void()> read;  // Reads and checks all input. Whatever it throws costs nothing.
  // Must not fail because of the data. The entry may be one that another process began: see
  // `charge.entry().progress`.
  std::function<Answer(ledger::Charge&)> draw;
  // The entry that a resume must take up, from its checkpoint. Without this it is the entry of that
  // name, or else the last one of the same request that has no answer.
  std::optional<std::string> entry_identity;
};

// Calls `plan` and then either `preview`, or `read` and `draw`; none for a replay. The answer is in
// the ledger before it is returned. It starts with "entry" and "private" (a dry run: "dry_run" and
// "private"); each item of "releases" gets the same. A replay adds "replayed".
Answer spend(const data::Dataset& dataset, const Spending& spending, const Job& job);

// The same against a ledger of the caller's, such as an audit's in memory. No name is replayed.
Answer spend(ledger::Ledger& ledger, const Spending& spending, const Job& job);

}  // namespace privet::curator
