#include "privet/ledger/ledger.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "privet/base/files.h"
#include "privet/ledger/format.h"

namespace privet::ledger {
namespace {

namespace fs = std::filesystem;
using Transaction = Database::Transaction;

std::string name_of(uid_t user) {
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  ::getpwuid_r(user, &account, storage.data(), storage.size(), &found);
  return found != nullptr ? found->pw_name : fmt::format("user {}", user);
}

// Remembered, since a look-up reads a file or asks a server, and an audit charges very often.
std::string user_name() {
  thread_local std::optional<std::pair<uid_t, std::string>> known;
  const uid_t user = ::geteuid();
  if (!known || known->first != user) known.emplace(user, name_of(user));
  return known->second;
}

std::optional<Entry> first(std::vector<Entry> entries) {
  if (entries.empty()) return std::nullopt;
  return std::move(entries.front());
}

// SQLite would play such a journal back into a new file of that name, old budget and all. The
// journal is looked for first, since another process may make the ledger and write to it meanwhile.
void require_no_stray_journal(const fs::path& path) {
  const std::string journal = path.string() + "-journal";
  if (!fs::exists(journal) || fs::exists(path)) return;
  throw InputError(
      "'{}' belongs to a ledger that was here. If that ledger was moved, move this file beside it "
      "before it is used again; if it is gone for good, delete this file.",
      journal);
}

}  // namespace

Quote::Quote(Stages stages, Cost cost, Settings settings)
    : stages_(std::move(stages)), cost_(std::move(cost)), settings_(std::move(settings)) {}

Ledger::Ledger(std::shared_ptr<Database> database)
    : database_(std::move(database)), filter_(read_filter(*database_)) {}

Ledger Ledger::create(const fs::path& path, const Settings& settings) {
  const Filter filter = Filter::checked(settings);
  require_no_stray_journal(path);
  if (!fs::exists(path)) {
    Database draft(":memory:");
    create_tables(draft, filter);
    constexpr auto kOwnerAndGroup = fs::perms{0660};
    if (create_file(path, draft.image(), kOwnerAndGroup)) return open(path);
  }
  Ledger ledger = open(path);
  Transaction transaction(*ledger.database_, Transaction::kWrite);
  if (ledger.database_->query("SELECT 1 FROM entries").next()) {
    throw InputError(
        "the ledger '{}' already has entries, so it cannot be replaced: that would forget what "
        "has been spent. 'privet budget' shows what is left.",
        path.string());
  }
  write_filter(*ledger.database_, filter);
  transaction.commit();
  ledger.filter_ = filter;
  return ledger;
}

Ledger Ledger::open(const fs::path& path) {
  if (!fs::exists(path)) {
    throw InputError(
        "there is no ledger at '{}'. If this data has one, name it with --ledger; if it has never "
        "had one, make it with 'privet init'.",
        path.string());
  }
  // An absolute path cannot be one of SQLite's special names, such as ":memory:".
  auto database = std::make_shared<Database>(fs::absolute(path).string());
  require_ledger(*database);
  return Ledger(std::move(database));
}

Ledger Ledger::in_memory(Neighbours neighbours) {
  Settings settings;
  settings.total.epsilon = Decimal::infinity();
  settings.neighbours = neighbours;
  auto database = std::make_shared<Database>(":memory:");
  create_tables(*database, Filter::checked(std::move(settings)));
  return Ledger(std::move(database));
}

Quote Ledger::quote(Stages stages) const {
  Cost cost = filter_.price(stages);
  filter_.require_affordable(used(), cost);
  return {std::move(stages), std::move(cost), settings()};
}

void Ledger::require_seed_allowed(std::optional<std::uint64_t> insecure_seed) const {
  if (insecure_seed && settings().is_private()) {
    throw InputError(
        "--insecure-seed would let anyone subtract the noise, and this ledger is private. To get "
        "the same answer twice, give the request a --name.");
  }
}

std::optional<Charge> Ledger::charge(const Request& request, Quote quote,
                                     std::optional<std::uint64_t> insecure_seed) {
  require_seed_allowed(insecure_seed);
  Entry entry;
  entry.who = user_name();
  entry.request = request;
  entry.stages = std::move(quote.stages_);
  if (filter_.capacity) {
    entry.renyi = {filter_.capacity->order, quote.cost_.divergence, quote.cost_.delta_aside};
  }

  Transaction transaction(*database_, Transaction::kWrite);
  if (quote.settings_ != settings() || read_filter(*database_).settings != settings()) {
    throw InputError("the ledger was replaced meanwhile. Nothing was charged: run this again.");
  }
  if (request.name && by_name(*request.name)) return std::nullopt;
  const Cost before = used();
  filter_.require_affordable(before, quote.cost_);
  write_used(*database_, before + quote.cost_);
  entry = by_number(append_entry(*database_, entry)).value();
  transaction.commit();
  return Charge(database_, std::move(entry), filter_.terms(), settings().is_private(),
                insecure_seed);
}

Charge Ledger::resume(std::int64_t number, std::optional<std::uint64_t> insecure_seed,
                      const std::optional<std::string>& source_fingerprint) {
  Entry entry = by_number(number).value();
  if (source_fingerprint) entry.request.source_fingerprint = source_fingerprint;
  // Settings are final once there is an entry, but they may have changed since this was opened.
  filter_ = read_filter(*database_);
  require_seed_allowed(insecure_seed);
  return {database_, std::move(entry), filter_.terms(), settings().is_private(), insecure_seed};
}

std::optional<Entry> Ledger::by_number(std::int64_t number) const {
  return first(read_entries(*database_, "WHERE number = ?", {number}));
}

std::optional<Entry> Ledger::by_name(const std::string& name) const {
  return first(read_entries(*database_, "WHERE name = ?", {name}));
}

std::optional<Entry> Ledger::by_identity(const std::string& identity) const {
  return first(read_entries(*database_, "WHERE identity = ?", {identity}));
}

std::optional<Entry> Ledger::by_details(const std::string& details) const {
  return first(read_entries(*database_, "WHERE details = ? ORDER BY answered, number DESC LIMIT 1",
                            {details}));
}

std::optional<StoredAnswer> Ledger::answer(std::int64_t number) const {
  auto row = database_->query("SELECT answer, attachment FROM answers WHERE number = ?", {number});
  if (!row.next()) return std::nullopt;
  return StoredAnswer{row.text(0), row.text(1)};
}

Cost Ledger::used() const { return read_used(*database_); }

History Ledger::history() const {
  const Transaction transaction(*database_, Transaction::kRead);
  return {used(), read_entries(*database_, "ORDER BY number")};
}

}  // namespace privet::ledger
