#include "privet/curator/record.h"

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "privet/accounting/answers.h"
#include "privet/base/json_objects.h"
#include "privet/base/threads.h"
#include "privet/curator/budget.h"
#include "privet/stats/description.h"

namespace privet::curator {
namespace {

// Each declaration once, with those who used it. One that was changed is there in each version.
class Declarations {
 public:
  // Hands over the item of each declaration in a request, to be marked.
  void note(const Json& request, absl::FunctionRef<void(Json& item)> mark_used) {
    const Json& declared = request.at("declarations");
    for (const char* setting : {"public_size", "max_rows"}) {
      if (!declared.contains(setting)) continue;
      mark_used(item("setting", setting, declared[setting]));
    }
    for (const auto& [column, value] : declared.at("columns").items()) {
      mark_used(item("column", column, value));
    }
  }

  Json list() && { return std::move(items_); }

 private:
  Json& item(const char* kind, const std::string& name, const Json& value) {
    const auto [place, is_new] = places_.try_emplace({name, json_text(value)}, items_.size());
    if (is_new) {
      Json& item = items_.emplace_back(object_with_room(4));
      item[kind] = name;
      item["value"] = value;
      item["entries"] = Json::array();
    }
    return items_[place->second];
  }

  // By name and value. A setting is a number and a column is an object, so they never meet.
  absl::flat_hash_map<std::pair<std::string, std::string>, std::size_t> places_;
  Json items_ = Json::array();
};

Json public_entry(const ledger::Filter& filter, const ledger::Entry& paid) {
  const Budget cost = ledger::total_of(paid.stages);
  Json entry = object_with_room(7);
  entry["entry"] = paid.number;
  entry["what"] = paid.request.summary;
  add_budget(entry, cost);
  if (filter.settings.is_private()) {
    const Decimal& taken = paid.renyi ? paid.renyi->divergence : cost.epsilon;
    entry["share"] = taken.nearest() / room(filter);
  }
  Json& stages = entry["stages"] = Json::array();
  for (const ledger::Stage& stage : paid.stages) {
    stages.push_back(object_with_room(3));
    stages.back()["label"] = stage.label;
    add_budget(stages.back(), stage.budget);
  }
  return entry;
}

Json public_entries(const ledger::Ledger& ledger, const std::vector<ledger::Entry>& history,
                    const stats::PostProcessing& post_processing) {
  Json::array_t entries(history.size());
  std::mutex connection;
  ThreadPool().for_each(history.size(), [&](int, std::size_t at) {
    const ledger::Entry& paid = history[at];
    entries[at] = public_entry(ledger.filter(), paid);
    if (!paid.answered) return;
    std::unique_lock reading(connection);
    const std::string answer = ledger.answer(paid.number).value().json;
    reading.unlock();
    post_processing.apply(entries[at]["answer"] = parse_json(answer, "an answer in the ledger"));
  });
  return entries;
}

}  // namespace

RecordRequest RecordRequest::from(const data::Dataset& dataset, const Options& options) {
  return {stats::PostProcessing::from(options), Proposal::from(dataset, options)};
}

Json record(const data::Dataset& dataset, const RecordRequest& request) {
  const ledger::Ledger ledger = ledger::Ledger::open(dataset.ledger);
  const ledger::Filter& filter = ledger.filter();
  const ledger::History history = ledger.history();
  const Json whole = balance(filter, history.used);
  Json json = object_with_room(16);
  for (const char* key : {"private", "privacy_unit", "neighbours", "composition", "total",
                          "max_per_request", "remaining"}) {
    if (whole.contains(key)) json[key] = whole[key];
  }
  // A filter proves its total. What a Renyi ledger has "spent" is no guarantee, and would be read
  // as one.
  if (!filter.capacity) json["spent"] = whole["spent"];
  const bool is_private = filter.settings.is_private();
  if (is_private) json["risk"] = accounting::to_json(accounting::TradeOff(filter.settings.total));

  Declarations declarations;
  double used = 0;
  Json entries = public_entries(ledger, history.entries, request.post_processing);
  for (const Json& entry : entries) used += entry.value("share", 0.0);
  for (const ledger::Entry& paid : history.entries) {
    declarations.note(parse_json(paid.request.details, "a request in the ledger"),
                      [&](Json& item) { item["entries"].push_back(paid.number); });
  }
  if (is_private) json["share_used"] = std::min(used, 1.0);
  json["entries"] = std::move(entries);
  if (request.proposal) {
    json["proposal"] = projection(dataset, ledger, *request.proposal);
    declarations.note(stats::details_of(dataset, request.proposal->request),
                      [](Json& item) { item["proposed"] = true; });
  }
  json["declarations"] = std::move(declarations).list();
  return json;
}

}  // namespace privet::curator
