// The little of SQLite that the ledger uses, with its failures as exceptions.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "privet/ledger/fork_delay.h"

struct sqlite3;
struct sqlite3_stmt;

namespace privet::ledger {

struct Blob {
  std::string_view bytes;
};
using Parameter = std::variant<std::nullptr_t, std::int64_t, std::string_view, Blob>;
using Parameters = std::initializer_list<Parameter>;

Parameter nullable(const std::optional<std::string>& text);

class Database {
  // Compiling a statement takes longer than running it, so each is kept, under its SQL.
  using Statements = std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>>;

 public:
  // Has its statement to itself while it lasts.
  class Rows {
   public:
    Rows(Rows&&) = default;
    ~Rows();

    bool next();
    std::int64_t integer(int column) const;
    std::string text(int column) const;  // Also reads a blob.
    std::optional<std::string> optional_text(int column) const;

   private:
    friend class Database;
    Rows(const Database& database, Statements::node_type statement);

    sqlite3_stmt* handle() const { return statement_.mapped().get(); }

    ForkDelay delay_;
    const Database* database_;
    Statements::node_type statement_;
  };

  // Holds the lock from its start, and undoes everything unless `commit` is called.
  class Transaction {
   public:
    enum Mode : std::uint8_t { kRead, kWrite };
    Transaction(Database& database, Mode mode);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();
    void commit();  // On disk when this returns.

   private:
    ForkDelay delay_;
    Database& database_;
  };

  explicit Database(std::string path);  // Of a file that exists, or ":memory:".
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  const std::string& path() const { return path_; }
  Rows query(const std::string& sql, Parameters parameters = {}) const;
  Rows one_row(const std::string& sql, Parameters parameters = {}) const;   // Already on that row.
  std::int64_t change(const std::string& sql, Parameters parameters = {});  // The rows changed.
  void script(const std::string& sql);
  std::string image() const;  // The bytes of the file that would hold this database.

  [[noreturn]] void refuse_as_damaged(std::string_view cause) const;

 private:
  void check(int result) const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  mutable Statements idle_;
};

}  // namespace privet::ledger
