#include "privet/ledger/format.h"

#include <filesystem>
#include <nlohmann/json.hpp>

namespace privet::ledger {
namespace {

constexpr std::int64_t kApplicationId = 0x50525654;  // "PRVT"
constexpr std::int64_t kVersion = 1;

// Amounts are exact decimals, kept as text. `used` holds the running sums, so that a charge never
// reads the history. `privet_version` is for people: should a release prove to have a fault, it
// tells which entries that release charged.
constexpr const char* kTables = R"(
CREATE TABLE settings (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  epsilon TEXT NOT NULL,
  delta TEXT NOT NULL,
  composition TEXT NOT NULL,
  max_per_request TEXT,
  privacy_unit TEXT NOT NULL,
  neighbours TEXT NOT NULL,
  renyi TEXT
) STRICT;
CREATE TABLE used (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  epsilon TEXT NOT NULL,
  delta TEXT NOT NULL,
  divergence TEXT NOT NULL,
  delta_aside TEXT NOT NULL
) STRICT;
CREATE TABLE entries (
  number INTEGER PRIMARY KEY,
  identity TEXT NOT NULL UNIQUE DEFAULT (lower(hex(randomblob(16)))),
  who TEXT NOT NULL,
  time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
  privet_version TEXT NOT NULL,
  summary TEXT NOT NULL,
  details TEXT NOT NULL,
  name TEXT UNIQUE,
  note TEXT,
  source_fingerprint TEXT,
  stages TEXT NOT NULL,
  renyi TEXT
) STRICT;
CREATE TABLE progress (
  number INTEGER PRIMARY KEY REFERENCES entries,
  plan TEXT NOT NULL,
  sealed_stages INTEGER NOT NULL,
  training_stage INTEGER NOT NULL,
  steps_paid INTEGER NOT NULL,
  steps_used INTEGER NOT NULL CHECK (steps_used BETWEEN 0 AND steps_paid)
) STRICT;
CREATE TABLE answers (
  number INTEGER PRIMARY KEY REFERENCES entries,
  answer TEXT NOT NULL,
  attachment BLOB NOT NULL
) STRICT;
)";

Decimal decimal_at(const Json& record, const char* key) {
  return Decimal(record.at(key).get<std::string>());
}

std::optional<std::string> renyi_text(const std::optional<accounting::RenyiCost>& cost) {
  if (!cost) return std::nullopt;
  return json_text({{"order", cost->order},
                    {"divergence", cost->divergence.text()},
                    {"delta", cost->delta.text()}});
}

std::optional<accounting::RenyiCost> renyi_from(const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  const Json record = parse_json(*text, "a Renyi cost in the ledger");
  return accounting::RenyiCost{record.at("order").get<double>(), decimal_at(record, "divergence"),
                               decimal_at(record, "delta")};
}

std::string stages_text(const Stages& stages) {
  Json records = Json::array();
  for (const Stage& stage : stages) {
    records.push_back({{"label", stage.label},
                       {"epsilon", stage.budget.epsilon.text()},
                       {"delta", stage.budget.delta.text()},
                       {"sets_delta_aside", stage.sets_delta_aside}});
    if (stage.events) records.back()["events"] = accounting::to_json(*stage.events);
  }
  return json_text(records);
}

Stages stages_from(const std::string& text) {
  Stages stages;
  for (const Json& record : parse_json(text, "an entry of the ledger")) {
    stages.push_back({record.at("label").get<std::string>(),
                      {decimal_at(record, "epsilon"), decimal_at(record, "delta")},
                      std::nullopt,
                      record.at("sets_delta_aside").get<bool>()});
    if (record.contains("events")) {
      stages.back().events = accounting::events_from_json(record.at("events"));
    }
  }
  return stages;
}

std::int64_t pragma(const Database& database, const std::string& name) {
  return database.one_row("PRAGMA " + name).integer(0);
}

}  // namespace

void create_tables(Database& database, const Filter& filter) {
  Database::Transaction transaction(database, Database::Transaction::kWrite);
  database.script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};{}",
                              kApplicationId, kVersion, kTables));
  write_filter(database, filter);
  write_used(database, {});
  transaction.commit();
}

void require_ledger(Database& database) {
  const Database::Transaction transaction(database, Database::Transaction::kRead);
  if (pragma(database, "application_id") != kApplicationId) {
    database.refuse_as_damaged("it does not start as one");
  }
  if (const auto version = pragma(database, "user_version"); version != kVersion) {
    throw InputError("the ledger '{}' has format {}, and this privet reads format {}: upgrade it",
                     database.path(), version, kVersion);
  }
  // SQLite notices missing pages, but it would read the lost end of the last one as zeros.
  const auto bytes = pragma(database, "page_count") * pragma(database, "page_size");
  if (std::cmp_less(std::filesystem::file_size(database.path()), bytes)) {
    database.refuse_as_damaged("its end is missing");
  }
}

void write_filter(Database& database, const Filter& filter) {
  const Settings& settings = filter.settings;
  std::optional<std::string> max_per_request;
  if (settings.max_per_request) max_per_request = settings.max_per_request->text();
  database.change("REPLACE INTO settings VALUES (1, ?, ?, ?, ?, ?, ?, ?)",
                  {settings.total.epsilon.text(), settings.total.delta.text(),
                   to_text(settings.composition), nullable(max_per_request), settings.privacy_unit,
                   to_text(settings.neighbours), nullable(renyi_text(filter.capacity))});
}

Filter read_filter(const Database& database) {
  const auto row = database.one_row(
      "SELECT epsilon, delta, composition, max_per_request, privacy_unit, neighbours, renyi "
      "FROM settings");
  Settings settings{.total = {Decimal(row.text(0)), Decimal(row.text(1))},
                    .composition = parse_composition(row.text(2)),
                    .max_per_request = std::nullopt,
                    .privacy_unit = row.text(4),
                    .neighbours = parse_neighbours(row.text(5))};
  if (const auto limit = row.optional_text(3)) settings.max_per_request = Decimal(*limit);
  return {std::move(settings), renyi_from(row.optional_text(6))};
}

void write_used(Database& database, const Cost& used) {
  database.change("REPLACE INTO used VALUES (1, ?, ?, ?, ?)",
                  {used.stated.epsilon.text(), used.stated.delta.text(), used.divergence.text(),
                   used.delta_aside.text()});
}

Cost read_used(const Database& database) {
  const auto row = database.one_row("SELECT epsilon, delta, divergence, delta_aside FROM used");
  return {{Decimal(row.text(0)), Decimal(row.text(1))}, Decimal(row.text(2)), Decimal(row.text(3))};
}

std::int64_t append_entry(Database& database, const Entry& entry) {
  const Request& request = entry.request;
  database.change(
      "INSERT INTO entries (who, privet_version, summary, details, name, note, source_fingerprint, "
      "stages, renyi) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {entry.who, PRIVET_VERSION, request.summary, request.details, nullable(request.name),
       nullable(request.note), nullable(request.source_fingerprint), stages_text(entry.stages),
       nullable(renyi_text(entry.renyi))});
  return database.one_row("SELECT last_insert_rowid()").integer(0);
}

void update_entry(Database& database, const Entry& entry) {
  database.change(
      "UPDATE entries SET stages = ?, source_fingerprint = ? WHERE number = ?",
      {stages_text(entry.stages), nullable(entry.request.source_fingerprint), entry.number});
}

std::vector<Entry> read_entries(const Database& database, const std::string& selection,
                                Parameters parameters) {
  auto row = database.query(
      "SELECT number, identity, who, time, summary, details, name, note, source_fingerprint, "
      "stages, renyi, number IN (SELECT number FROM answers) AS answered, "
      "plan, sealed_stages, training_stage, steps_paid, steps_used "
      "FROM entries LEFT JOIN progress USING (number) " +
          selection,
      parameters);
  std::vector<Entry> entries;
  while (row.next()) {
    entries.push_back({.number = row.integer(0),
                       .identity = row.text(1),
                       .who = row.text(2),
                       .when = row.text(3),
                       .request = {row.text(4), row.text(5), row.optional_text(6),
                                   row.optional_text(7), row.optional_text(8)},
                       .stages = stages_from(row.text(9)),
                       .renyi = renyi_from(row.optional_text(10)),
                       .progress = std::nullopt,
                       .answered = row.integer(11) != 0});
    if (auto plan = row.optional_text(12)) {
      entries.back().progress = {std::move(*plan), static_cast<std::size_t>(row.integer(13)),
                                 static_cast<std::size_t>(row.integer(14)), row.integer(15),
                                 row.integer(16)};
    }
  }
  return entries;
}

}  // namespace privet::ledger
