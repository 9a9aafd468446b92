#include "privet/data/filter.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "privet/data/numbers.h"
#include "privet/data/parsers.h"
#include "privet/data/text.h"

namespace privet::data {
namespace {

constexpr std::size_t kMaxClauseBytes = 1 << 20;
constexpr std::size_t kMaxConditions = 1000;

struct Operator {
  std::string_view text;
  Comparison comparison;
  enum Takes : std::uint8_t { kOne, kList, kNone } takes;
};

// One that starts like another comes before it; the first of each meaning is its usual spelling.
constexpr std::array<Operator, 12> kOperators = {{
    {"==", Comparison::kIn, Operator::kOne},
    {"!=", Comparison::kNotIn, Operator::kOne},
    {"<>", Comparison::kNotIn, Operator::kOne},
    {"<=", Comparison::kLessOrEqual, Operator::kOne},
    {">=", Comparison::kGreaterOrEqual, Operator::kOne},
    {"<", Comparison::kLess, Operator::kOne},
    {">", Comparison::kGreater, Operator::kOne},
    {"=", Comparison::kIn, Operator::kOne},
    {"in", Comparison::kIn, Operator::kList},
    {"not in", Comparison::kNotIn, Operator::kList},
    {"is missing", Comparison::kMissing, Operator::kNone},
    {"is not missing", Comparison::kNotMissing, Operator::kNone},
}};

bool is_word_character(char c) {
  return absl::ascii_isalnum(c) || c == '_' || !absl::ascii_isascii(c);
}

bool is_quote(char c) { return c == '"' || c == '\'' || c == '`'; }

// A quote inside is written twice, as in SQL.
std::string literal_text(std::string_view text) {
  std::string result = "'";
  for (const char c : text) result.append(c == '\'' ? 2 : 1, c);
  return result + "'";
}

template <typename T>
std::vector<T> sorted_set(std::vector<T> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

// Splits a clause into names, operators and literals.
class Clause {
 public:
  explicit Clause(std::string_view text) : rest_(trim(text)) {}

  bool at_end() const { return rest_.empty(); }

  // Whatever its case, and not as the start of a longer word.
  bool starts_with(std::string_view token) const {
    const auto lower = [](char c) { return absl::ascii_tolower(c); };
    return std::ranges::equal(rest_.substr(0, token.size()), token, {}, lower, lower) &&
           (rest_.size() == token.size() || !is_word_character(token.back()) ||
            !is_word_character(rest_[token.size()]));
  }

  bool take(std::string_view token) {
    if (!starts_with(token)) return false;
    advance(token.size());
    return true;
  }

  // The longest declared name that fits, so that a name may hold spaces or signs.
  const Column& column(const Dataset& dataset) {
    if (!at_end() && is_quote(rest_.front())) return dataset.column(quoted());
    std::size_t length = 0;
    for (const Column& declared : dataset.columns) {
      if (starts_with(declared.name)) length = std::max(length, declared.name.size());
    }
    if (length == 0) length = rest_.find_first_of(" =!<>");
    return dataset.column(advance(length));
  }

  const Operator& comparison() {
    for (const Operator& candidate : kOperators) {
      if (take(candidate.text)) return candidate;
    }
    throw InputError(
        "after the column comes one of == != < <= > >=, in (a, b), not in (a, b), is missing or "
        "is not missing");
  }

  std::vector<std::string> literals(Operator::Takes takes, const Column& column) {
    if (takes == Operator::kNone) return {};
    if (takes == Operator::kOne) return {literal(column, "")};
    const std::string_view close = take("(") ? ")" : take("[") ? "]" : "";
    std::vector<std::string> list;
    do {
      list.push_back(literal(column, fmt::format(",{}", close)));
    } while (take(","));
    if (!close.empty() && !take(close)) throw InputError("the list needs its closing {}", close);
    return list;
  }

 private:
  std::string_view advance(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_ = trim(rest_.substr(taken.size()));
    return trim(taken);
  }

  std::string quoted() {
    const char quote = rest_.front();
    std::string text;
    for (std::size_t at = 1; at < rest_.size(); ++at) {
      const bool is_end = rest_[at] == quote;
      if (is_end) ++at;
      if (is_end && !rest_.substr(at).starts_with(quote)) {
        advance(at);
        return text;
      }
      text += rest_[at];
    }
    throw InputError("a quote is not closed");
  }

  std::string literal(const Column& column, std::string_view ends) {
    if (!at_end() && is_quote(rest_.front())) return quoted();
    const std::string bare =
        absl::AsciiStrToLower(std::string(rest_.substr(0, rest_.find_first_of(ends))));
    const std::string_view text =
        advance(std::min({bare.size(), bare.find(" and "), bare.find(" or ")}));
    if (text.empty()) throw InputError("a value is lacking");
    // Any text is a valid literal for a text column, so a slip would silently match nothing.
    if (column.as<TextColumn>() != nullptr &&
        text.find_first_of("=<>&|\"") != std::string_view::npos) {
      throw InputError("put the value in quotes, and give each condition its own --where");
    }
    return std::string(text);
  }

  std::string_view rest_;
};

bool is_ordering(Comparison comparison) {
  return comparison >= Comparison::kLess && comparison <= Comparison::kGreaterOrEqual;
}

// Categories that are numbers are ordered by value, and bins by their place.
void order_codes(const Column& column, const std::string& literal, Condition& condition,
                 std::vector<std::string>& spelled) {
  const auto* category = column.as<CategoryColumn>();
  const auto number = plain_number(literal);
  if (category != nullptr && (!category->numeric || !number)) {
    throw InputError("the categories of '{}' have no order; use == or in", column.name);
  }
  const double limit = category != nullptr ? *number : code_of(column, literal);
  spelled = {category != nullptr ? number_text(limit)
                                 : literal_text(column.labels()[static_cast<std::size_t>(limit)])};
  std::vector<std::int32_t> codes;
  for (std::int32_t code = 0; code < std::ssize(column.labels()); ++code) {
    const double rank =
        category != nullptr ? plain_number(category->labels[code]).value_or(kNoNumber) : code;
    const Comparison wanted = condition.comparison;
    if ((rank < limit && wanted <= Comparison::kLessOrEqual) ||
        (rank > limit && wanted >= Comparison::kGreater) ||
        (rank == limit && wanted != Comparison::kLess && wanted != Comparison::kGreater)) {
      codes.push_back(code);
    }
  }
  condition.comparison = Comparison::kIn;
  condition.values = std::move(codes);
}

// As `code_of`, but with one index of the categories for a whole list of literals.
auto code_finder(const Column& column) {
  const auto* category = column.as<CategoryColumn>();
  return [&column, index = category != nullptr
                               ? CategoryIndex(*category)
                               : CategoryIndex(CategoryColumn{})](const std::string& literal) {
    const Cell cell = index.find(trim(literal), DecimalMark::kPoint);
    return cell.status == kGood ? cell.value : code_of(column, literal);
  };
}

// Fills in the condition's values, and gives their usual spellings.
std::vector<std::string> read_values(const Column& column, const std::vector<std::string>& literals,
                                     Condition& condition) {
  std::vector<std::string> spelled;
  const auto read = [&](const auto& parse, const auto& spell) {
    std::vector<decltype(parse(""))> values;
    values.reserve(literals.size());
    for (const std::string& literal : literals) values.push_back(parse(literal));
    values = sorted_set(std::move(values));
    for (const auto& value : values) spelled.push_back(spell(value));
    condition.values = std::move(values);
  };
  if (column.as<ArrayColumn>() != nullptr) throw InputError("an array column cannot be tested");
  if (column.as<TextColumn>() != nullptr) {
    if (is_ordering(condition.comparison)) throw InputError("text has no order; use == or in");
    const auto parse = [](const std::string& literal) {
      const std::string_view text = trim(literal);
      if (text.empty() || !is_utf8(text)) throw InputError("give UTF-8 text, or use 'is missing'");
      return normalised(text).value_or(std::string(text));
    };
    read(parse, literal_text);
  } else if (column.labels().empty()) {
    read([&](const std::string& literal) { return value_of(column, literal); },
         column.as<DateColumn>() != nullptr ? date_text : number_text);
  } else if (is_ordering(condition.comparison)) {
    order_codes(column, literals.front(), condition, spelled);
  } else {
    read(code_finder(column),
         [&](std::int32_t code) { return literal_text(column.labels()[code]); });
  }
  return spelled;
}

Condition parse_condition(const Dataset& dataset, Clause& clause) {
  const Column& column = clause.column(dataset);
  const Operator& typed = clause.comparison();
  Condition condition{column.name, typed.comparison, {}, {}};
  const auto spelled = read_values(column, clause.literals(typed.takes, column), condition);
  const auto takes = spelled.size() == 1 ? Operator::kOne : typed.takes;
  const Operator& usual = *std::ranges::find_if(kOperators, [&](const Operator& candidate) {
    return candidate.comparison == typed.comparison && candidate.takes == takes;
  });
  const bool plain = std::ranges::all_of(column.name, is_word_character);
  condition.text =
      fmt::format("{} {}", plain ? column.name : literal_text(column.name), usual.text);
  if (takes == Operator::kOne) condition.text += " " + spelled.front();
  if (takes == Operator::kList) condition.text += fmt::format(" ({})", fmt::join(spelled, ", "));
  return condition;
}

}  // namespace

std::vector<std::string> Filter::columns() const {
  std::vector<std::string> names;
  names.reserve(conditions.size());
  for (const Condition& condition : conditions) names.push_back(condition.column);
  return sorted_set(std::move(names));
}

std::vector<std::string> Filter::texts() const {
  std::vector<std::string> result;
  result.reserve(conditions.size());
  for (const Condition& condition : conditions) result.push_back(condition.text);
  return result;
}

std::string Filter::text() const { return fmt::to_string(fmt::join(texts(), " and ")); }

Filter parse_filter(const Dataset& dataset, std::span<const std::string> clauses) {
  std::vector<Condition> conditions;
  for (const std::string& text : clauses) {
    if (text.size() > kMaxClauseBytes) throw InputError("a --where is over 1 MiB; shorten it");
    try {
      Clause clause(text);
      do {
        conditions.push_back(parse_condition(dataset, clause));
        if (conditions.size() > kMaxConditions) throw InputError("give at most 1000 conditions");
      } while (clause.take("and"));
      if (!clause.at_end()) {
        throw InputError(
            "only 'and' can join conditions; for a choice use in (a, b), and put a value that "
            "holds 'and' or 'or' in quotes");
      }
    } catch (const InputError& error) {
      throw InputError("cannot use --where \"{:.200}\": {}", text, error.what());
    }
  }
  std::ranges::sort(conditions, {}, &Condition::text);
  conditions.erase(std::ranges::unique(conditions, {}, &Condition::text).begin(), conditions.end());
  return {std::move(conditions)};
}

}  // namespace privet::data
