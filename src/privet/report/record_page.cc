#include "privet/report/record_page.h"

#include <absl/strings/str_join.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "privet/base/threads.h"
#include "privet/report/entries.h"
#include "privet/report/guarantee.h"
#include "privet/report/page.h"
#include "privet/report/spending.h"
#include "privet/report/wording.h"

namespace privet::report {
namespace {

std::string some_of(const Json& values) {
  constexpr std::size_t kMostListed = 50;
  std::vector<std::string> texts = plain_each(values);
  if (texts.size() > kMostListed) {
    texts.resize(kMostListed);
    texts.push_back(counted(std::ssize(values) - std::ssize(texts), "other"));
  }
  return listed(texts);
}

std::string column_text(const Json& column) {
  if (column.contains("categories")) {
    const std::string other =
        column.contains("other") ? "; any other value counts as " + plain(column["other"]) : "";
    return "categories " + some_of(column["categories"]) + other;
  }
  if (column.contains("from")) {
    return fmt::format("bins of {}, {}", plain(column["from"]),
                       column.contains("period")  ? "one for each " + plain(column["period"])
                       : column.contains("width") ? "each " + exact(column["width"]) + " wide"
                                                  : "with edges at " + some_of(column["edges"]));
  }
  if (column.value("type", "") == "text") return "text; its groups are selected with noise";
  const std::string kind = column.contains("shape")
                               ? absl::StrJoin(plain_each(column["shape"]), " × ") + " numbers"
                               : "a " + plain(column["type"]);
  if (!column.contains("bounds")) return kind + "; bounds are estimated with noise where needed";
  return fmt::format("{} from {} to {}", kind, plain(column["bounds"][0]),
                     plain(column["bounds"][1]));
}

// "1–4, 7", from rising numbers.
std::string users_text(const Json& declaration) {
  const auto numbers = declaration["entries"].get<std::vector<std::int64_t>>();
  std::vector<std::string> spans;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    spans.push_back(first == last ? std::to_string(numbers[first])
                                  : fmt::format("{}–{}", numbers[first], numbers[last]));
  }
  if (declaration.contains("proposed")) spans.emplace_back("proposal");
  return absl::StrJoin(spans, ", ");
}

Markup declarations_section(const Json& declarations) {
  if (declarations.empty()) return {};
  std::vector<Cells> rows = {{"what", "declared as", "entries"}};
  for (const Json& declared : declarations) {
    const Json& value = declared["value"];
    if (declared.contains("column")) {
      rows.push_back({plain(declared["column"]),
                      column_text(value) + (value.contains("required") ? "; never missing" : "")});
    } else if (declared["setting"] == "public_size") {
      rows.push_back({"Size of the data", exact(value)});
    } else {
      rows.push_back({"Rows kept of a person", "at most " + exact(value)});
    }
    rows.back().emplace_back(users_text(declared));
  }
  return section("Declarations relied on",
                 paragraph("These were stated as public knowledge. The guarantee holds only if "
                           "they were not read off the data, and privet cannot check that.") +
                     table("ttt", rows));
}

Markup results_section(const Json& entries) {
  if (entries.empty()) return {};
  Markup articles = paragraph(
      "Each interval holds the value without noise about 95 times in 100. In the charts, a point "
      "is a value and a line is its interval.");
  std::vector<Markup> each(entries.size());
  ThreadPool().for_each(each.size(),
                        [&](int, std::size_t at) { each[at] = entry_article(entries[at]); });
  for (Markup& article : each) articles += std::exchange(article, {});
  return section("What has been released", articles);
}

std::string scope_text(const Json& record) {
  const std::size_t count = record["entries"].size();
  return count == 0   ? "before any entry"
         : count == 1 ? "as of entry 1"
                      : fmt::format("entries 1 to {}", count);
}

Markup signature_section(const Json& record) {
  return section(
      "Sign-off",
      paragraph(fmt::format("I have read this record ({}){}, the declarations that it relies on "
                            "and what it does not cover. The guarantee is {}.",
                            scope_text(record), record.contains("proposal") ? ", the proposal" : "",
                            cost_text(record["total"]))) +
          Markup::of("<div class=\"signature\"><span>Dataset</span><span>Name and role</span>"
                     "<span>Date</span><span>Signature</span></div>\n"));
}

Markup summary_of(const Json& record) {
  const Json& total = record["total"];
  return headlines({{"Guarantee", "epsilon " + exact(total["epsilon"]),
                     fmt::format("with delta {}, for each {}", exact(total["delta"]),
                                 record["privacy_unit"] == "row" ? "row" : "person")},
                    {"The best attacker is right", percent_at_most(record["risk"]["max_accuracy"]),
                     "of the time at most; a coin, 50%"},
                    {"Budget used", percent(record["share_used"]),
                     "by " + counted(std::ssize(record["entries"]), "request")}});
}

}  // namespace

std::string record_page(const Json& record, const std::optional<std::string>& title) {
  const Markup proposal = record.contains("proposal") ? proposal_section(record) : Markup();
  const Markup history = budget_section(record) + results_section(record["entries"]);
  if (record["private"] != true) {
    return page("Not private: " + title.value_or("record of releases"),
                "What has been computed from this dataset: " + scope_text(record) + ".",
                "NOT PRIVATE. No guarantee holds for anything on this page.",
                caution("This ledger has no limit. Its answers may be exact, or have noise that "
                        "can be subtracted, whatever epsilon they state. Share this page only if "
                        "the data itself is public. There is nothing here to sign.") +
                    proposal + history);
  }
  return page(title.value_or("Privacy report"),
              fmt::format("The public record of one privacy budget, {}. It holds only declarations "
                          "and protected results, so sharing it costs no further privacy.",
                          scope_text(record)),
              "",
              summary_of(record) + proposal + guarantee_section(record) + attacker_section(record) +
                  history + declarations_section(record["declarations"]) + limits_section(record) +
                  signature_section(record));
}

}  // namespace privet::report
