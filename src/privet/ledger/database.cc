#include "privet/ledger/database.h"

#include <sqlite3.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "privet/ledger/entry.h"
#include "privet/ledger/lock_wait.h"

namespace privet::ledger {
namespace {

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(),
                               SQLITE_TRANSIENT, SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes.empty() ? "" : blob.bytes.data(),
                               blob.bytes.size(), SQLITE_TRANSIENT);
  }
};

}  // namespace

Parameter nullable(const std::optional<std::string>& text) {
  return text ? Parameter(std::string_view(*text)) : Parameter(nullptr);
}

Database::Database(std::string path) : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  const ForkDelay delay;
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(path_.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  connection_.reset(connection);
  check(result);
  check(sqlite3_busy_handler(connection, wait_for_lock, nullptr));
  // The rollback journal keeps the ledger one file that is safe to copy. There, deleting the
  // journal is the commit, and only EXTRA syncs that, so that a power cut cannot undo a charge.
  script("PRAGMA synchronous = EXTRA");
}

Database::~Database() {
  const ForkDelay delay;
  idle_.clear();
  connection_.reset();
}

void Database::refuse_as_damaged(std::string_view cause) const {
  throw InputError(
      "'{}' is damaged or is not a privet ledger ({}). What it has spent is unknown, so it cannot "
      "be used: check the path, or ask whoever keeps the ledger for its latest copy.",
      path_, cause);
}

void Database::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const char* cause = sqlite3_errmsg(connection_.get());
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) refuse_as_damaged(cause);
  const int system = result == SQLITE_CANTOPEN ? sqlite3_system_errno(connection_.get()) : 0;
  if (system == ENOSPC || system == EDQUOT || system == EMFILE || system == ENFILE) {
    throw StorageError("cannot use the ledger '{}': {}.", path_,
                       std::generic_category().message(system));
  }
  if (result == SQLITE_CANTOPEN || result == SQLITE_READONLY) {
    throw InputError("cannot use the ledger '{}': {}. It and its folder must be writable by you.",
                     path_, cause);
  }
  throw StorageError("cannot use the ledger '{}': {}.", path_, cause);
}

void Database::script(const std::string& sql) {
  const ForkDelay delay;
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::string Database::image() const {
  const ForkDelay delay;
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      sqlite3_serialize(connection_.get(), "main", &size, 0), sqlite3_free);
  if (!bytes) throw std::bad_alloc();
  return {bytes.get(), bytes.get() + size};
}

Database::Rows Database::query(const std::string& sql, Parameters parameters) const {
  const ForkDelay delay;
  if (!idle_.contains(sql)) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
    idle_.try_emplace(sql, statement, sqlite3_finalize);
  }
  Rows rows(*this, idle_.extract(sql));
  int index = 0;
  for (const Parameter& value : parameters)
    check(std::visit(Binder{rows.handle(), ++index}, value));
  return rows;
}

Database::Rows Database::one_row(const std::string& sql, Parameters parameters) const {
  Rows rows = query(sql, parameters);
  if (!rows.next()) refuse_as_damaged("a record is missing");
  return rows;
}

std::int64_t Database::change(const std::string& sql, Parameters parameters) {
  query(sql, parameters).next();
  return sqlite3_changes64(connection_.get());
}

Database::Rows::Rows(const Database& database, Statements::node_type statement)
    : database_(&database), statement_(std::move(statement)) {}

Database::Rows::~Rows() {
  if (statement_.empty()) return;
  sqlite3_reset(handle());  // Else it would hold its lock.
  sqlite3_clear_bindings(handle());
  database_->idle_.insert(std::move(statement_));
}

bool Database::Rows::next() {
  const int result = sqlite3_step(handle());
  database_->check(result);
  return result == SQLITE_ROW;
}

std::int64_t Database::Rows::integer(int column) const {
  return sqlite3_column_int64(handle(), column);
}

std::string Database::Rows::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle(), column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(handle(), column))};
}

std::optional<std::string> Database::Rows::optional_text(int column) const {
  if (sqlite3_column_type(handle(), column) == SQLITE_NULL) return std::nullopt;
  return text(column);
}

// A write locks before it reads, or two processes could spend the same remainder.
Database::Transaction::Transaction(Database& database, Mode mode) : database_(database) {
  database_.change(mode == kWrite ? "BEGIN IMMEDIATE" : "BEGIN");
}

Database::Transaction::~Transaction() {
  sqlite3* connection = database_.connection_.get();
  if (sqlite3_get_autocommit(connection) == 0) {
    sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Database::Transaction::commit() { database_.change("COMMIT"); }

}  // namespace privet::ledger
