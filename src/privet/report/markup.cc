#include "privet/report/markup.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

namespace privet::report {

Markup::Markup(std::string_view text) : source_(text) {
  // Nearly all text is a number or a plain word, which one quick pass can tell.
  const auto is_plain = [](char c) { return c > '\'' && c != '<' && c != '>' && c <= '~'; };
  if (std::ranges::all_of(text, [&](char c) { return c == ' ' || is_plain(c); })) return;
  absl::StrReplaceAll({{"&", "&amp;"},
                       {"<", "&lt;"},
                       {">", "&gt;"},
                       {"\"", "&quot;"},
                       {"'", "&#39;"},
                       {"\uFFFE", "\uFFFD"},
                       {"\uFFFF", "\uFFFD"}},
                      &source_);
  // XML forbids those last two characters, and most control characters.
  std::ranges::replace_if(source_, absl::ascii_iscntrl, ' ');
}

}  // namespace privet::report
