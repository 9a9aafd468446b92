// HTML and SVG in which text stays text: tags can come only from the program's own literals.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace privet::report {

class Markup {
 public:
  Markup() = default;
  // Each escapes UTF-8 text, for use within an element or a quoted attribute.
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}

  // What takes the place of a value in a pattern.
  template <typename Value>
  using Piece = std::conditional_t<
      std::is_arithmetic_v<Value>, Value,
      std::conditional_t<std::is_same_v<Value, Markup>, std::string_view, std::string>>;

  // Fills a literal pattern with numbers, markup and text, and escapes the text.
  template <typename... Values>
  static Markup of(fmt::format_string<Piece<Values>...> pattern, const Values&... values) {
    Markup filled;
    filled.source_ = fmt::format(pattern, piece(values)...);
    return filled;
  }

  // A literal with no places to fill, such as a style sheet.
  struct Literal {
    consteval Literal(const char* literal) : source(literal) {}
    const char* source;
  };
  static Markup verbatim(Literal literal) {
    Markup whole;
    whole.source_ = literal.source;
    return whole;
  }

  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }
  friend Markup operator+(Markup first, const Markup& second) {
    first += second;
    return first;
  }

  const std::string& source() const& { return source_; }
  std::string source() && { return std::move(source_); }

 private:
  template <typename Value>
  static Piece<Value> piece(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return value;
    } else if constexpr (std::is_same_v<Value, Markup>) {
      return value.source_;
    } else {
      return Markup(value).source_;
    }
  }

  std::string source_;
};

}  // namespace privet::report
