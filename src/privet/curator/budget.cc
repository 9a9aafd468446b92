#include "privet/curator/budget.h"

#include <absl/strings/numbers.h>

#include <utility>

#include "privet/base/json_objects.h"
#include "privet/data/dataset.h"

namespace privet::curator {
namespace {

Json stage_json(const ledger::Stage& stage) {
  Json json = object_with_room(4);
  json["label"] = stage.label;
  add_budget(json, stage.budget);
  if (stage.events) json["events"] = accounting::to_json(*stage.events);
  return json;
}

Json entry_json(const ledger::Entry& entry) {
  const ledger::Request& request = entry.request;
  Json json = object_with_room(14);
  json["entry"] = entry.number;
  json["when"] = entry.when;
  json["who"] = entry.who;
  json["what"] = request.summary;
  if (request.name) json["name"] = *request.name;
  if (request.note) json["note"] = *request.note;
  add_budget(json, ledger::total_of(entry.stages));
  if (entry.renyi) json["divergence"] = json_number(entry.renyi->divergence);
  json["answered"] = entry.answered;
  if (entry.progress) {
    json["steps_paid"] = entry.progress->steps_paid;
    json["steps_used"] = entry.progress->steps_used;
  }
  json["request"] = parse_json(request.details, "a request in the ledger");
  json["stages"] = Json::array();
  for (const ledger::Stage& stage : entry.stages) json["stages"].push_back(stage_json(stage));
  return json;
}

// What is left is printed so that it can be asked for: a double must not round it up.
Json remaining_json(const Budget& left) {
  const auto cut = [](const Decimal& amount) {
    return amount.is_infinite() ? amount : Decimal::rounded_down(amount.rational(), 15);
  };
  return to_json(Budget{cut(left.epsilon), cut(left.delta)});
}

Json totals_json(const data::Dataset& dataset, const ledger::Filter& filter,
                 const ledger::Cost& used) {
  Json json = {{"ledger", dataset.ledger.string()}};
  json.update(balance(filter, used));
  return json;
}

Json budget_json(const data::Dataset& dataset, const ledger::Ledger& ledger) {
  const ledger::History history = ledger.history();
  Json json = totals_json(dataset, ledger.filter(), history.used);
  Json& entries = json["entries"] = Json::array();
  for (const ledger::Entry& entry : history.entries) entries.push_back(entry_json(entry));
  return json;
}

}  // namespace

Json balance(const ledger::Filter& filter, const ledger::Cost& used) {
  const ledger::Settings& settings = filter.settings;
  Json json = {{"private", settings.is_private()},
               {"privacy_unit", settings.privacy_unit},
               {"neighbours", to_text(settings.neighbours)},
               {"composition", to_text(settings.composition)},
               {"total", to_json(settings.total)},
               {"spent", to_json(filter.spent(used))},
               {"remaining", remaining_json(filter.remaining(used))}};
  if (settings.max_per_request) json["max_per_request"] = json_number(*settings.max_per_request);
  if (filter.capacity) {
    json["renyi"] = {{"order", json_number(filter.capacity->order)},
                     {"capacity", json_number(filter.capacity->divergence)},
                     {"used", json_number(used.divergence)}};
  }
  return json;
}

InitRequest InitRequest::from(const Options& options) {
  const auto total = options.budget();
  if (!total) throw InputError("a ledger needs --epsilon");
  InitRequest request{
      *total, ledger::parse_composition(options.text("composition").value_or("basic")), {}};
  if (const auto typed = options.text("max-per-request")) {
    request.max_per_request = Decimal::parse(*typed);
    if (!request.max_per_request) {
      throw InputError("--max-per-request must be an epsilon, such as 0.5, not '{}'", *typed);
    }
  }
  return request;
}

Json init(const data::Dataset& dataset, const InitRequest& request) {
  const ledger::Settings settings{request.total, request.composition, request.max_per_request,
                                  dataset.privacy_unit, dataset.neighbours};
  Json json = budget_json(dataset, ledger::Ledger::create(dataset.ledger, settings));
  json["warnings"] = Json::array();
  if (!settings.is_private()) {
    json["warnings"].push_back("this ledger protects nobody: use it for public data only");
  } else if (dataset.public_size && request.total.delta.rational() * *dataset.public_size > 1) {
    json["warnings"].push_back(fmt::format(
        "delta {} is above 1 / public_size, so the guarantee allows some of the {} units to be "
        "exposed outright. Run 'init' again with a smaller --delta before anything is spent.",
        request.total.delta.text(), *dataset.public_size));
  }
  return json;
}

Json totals(const data::Dataset& dataset) {
  const ledger::Ledger ledger = ledger::Ledger::open(dataset.ledger);
  return totals_json(dataset, ledger.filter(), ledger.used());
}

Json budget(const data::Dataset& dataset) {
  return budget_json(dataset, ledger::Ledger::open(dataset.ledger));
}

Answer show(const data::Dataset& dataset, const std::string& number_or_name) {
  const ledger::Ledger ledger = ledger::Ledger::open(dataset.ledger);
  const auto number = entry_number(number_or_name);
  const auto entry = number ? ledger.by_number(*number) : ledger.by_name(number_or_name);
  if (!entry) {
    throw InputError("the ledger has no entry '{}'; 'privet budget' lists those that it has",
                     number_or_name);
  }
  return stored_answer(ledger, *entry);
}

Answer stored_answer(const ledger::Ledger& ledger, const ledger::Entry& entry) {
  auto stored = ledger.answer(entry.number);
  if (!stored) {
    throw InputError(
        "entry {} ({}) is paid for and has no answer yet. If it is not still running, run the "
        "same command with --resume to get it at no further cost.",
        entry.number, entry.request.summary);
  }
  return {parse_json(stored->json, "an answer in the ledger"), std::move(stored->attachment)};
}

std::optional<std::int64_t> entry_number(std::string_view number_or_name) {
  std::int64_t number = 0;
  if (!absl::SimpleAtoi({number_or_name.data(), number_or_name.size()}, &number)) return {};
  return number;
}

}  // namespace privet::curator
