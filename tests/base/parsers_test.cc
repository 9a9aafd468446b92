#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "privet/base/json.h"
#include "privet/base/toml.h"
#include "support/refusal.h"

namespace privet {
namespace {

using ::testing::HasSubstr;
using testing::refusal;

TEST(ParseJson, KeepsOrderAndKinds) {
  const std::string text = R"({"z":[1,-2,2.5,18446744073709551615,[],{}],"a":{"z":null},"":"é"})";
  EXPECT_EQ(json_text(parse_json(text, "it")), text);
}

TEST(ParseJson, RefusesWhatIsNotOneClearValue) {
  for (const auto& [text, cause] : {std::pair{R"({"a": 1, "b": 2, "a": 3})", "\"a\" twice"},
                                    {"[1] 2", "not valid JSON"},
                                    {"1e999", "not valid JSON"},
                                    {"", "not valid JSON"}}) {
    EXPECT_THAT(refusal([&] { return parse_json(text, "it"); }), HasSubstr(cause));
  }
}

TEST(ParseToml, CountsThePartsOfKeysAndOfNothingElse) {
  std::string key = "a";
  for (int part = 0; part < 16; ++part) key += ".a";
  for (const char* text : {R"('''
''')",
                           R"("""\""""")", R"('\')", "'#'", "''"}) {
    const std::string before = fmt::format("# {0} '\nx = ['{0}', {1}, ", key, text);
    EXPECT_EQ(parse_toml(before + "0.5]")["x"].size(), 3);
    EXPECT_THAT(refusal([&] { return parse_toml(fmt::format("{}{{ {} = 1 }}]", before, key)); }),
                HasSubstr("16 parts"));
  }
}

}  // namespace
}  // namespace privet
