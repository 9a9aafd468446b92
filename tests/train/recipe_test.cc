#include "privet/train/recipe.h"

#include <nlohmann/json.hpp>

#include "support/refusal.h"

namespace privet::train {
namespace {

TEST(Recipe, ReadsOnlyWholeCountsWithinTheirLimits) {
  const Json good =
      to_json(Recipe{{SampleRate(1), 7, NoiseMultiplier(1), Neighbours::kAddRemove}, 9, {}, 2, {}});
  EXPECT_EQ(to_json(recipe_from_json(good)), good);
  for (const char* key : {"steps", "size", "max_rows"}) {
    for (const Json& count : {Json(1e22), Json(1.5), Json(0), Json(~std::uint64_t{0})}) {
      Json bad = good;
      bad[key] = count;
      EXPECT_THAT(testing::refusal([&] { return recipe_from_json(bad); }),
                  ::testing::HasSubstr(key));
    }
  }
}

}  // namespace
}  // namespace privet::train
