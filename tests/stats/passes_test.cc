#include <gtest/gtest.h>

#include <memory>
#include <utility>

#include "privet/data/source.h"
#include "stats/study.h"

namespace privet::stats {
namespace {

class CountedSource : public data::Source {
 public:
  CountedSource(std::shared_ptr<const data::Source> source, int* passes)
      : source_(std::move(source)), passes_(passes) {}

  data::Parts open(const data::ReadRequest& request) const override {
    ++*passes_;
    return source_->open(request);
  }

 private:
  std::shared_ptr<const data::Source> source_;
  int* passes_;
};

TEST(Passes, TwentyStatisticsReadTheSourceOnceAndAgainOnlyToBuy) {
  for (const auto& [declared, stages, expected] :
       {std::tuple{"max_rows = 2\n[columns]\nx = { bounds = [0, 9] }", 1, 1},
        {"[columns]\nx = { type = 'number' }", 3, 2}}) {
    data::Dataset dataset = testing::dataset_of(
        fmt::format("privacy_unit = 'id'\n{}\nk = {{ type = 'text' }}", declared),
        {{"id", std::vector<std::int64_t>{1, 1, 2}},
         {"x", std::vector<double>{1, 2, 3}},
         {"k", std::vector<std::string>{"a", "b", "a"}}});
    int passes = 0;
    dataset.source = std::make_shared<CountedSource>(dataset.source, &passes);
    Request request{{}, true, {Decimal::infinity(), {}}, {}};
    for (const char* statistic : {"count", "sum", "mean", "median", "distinct"}) {
      for (const char* flags : {"", "--by k", "--where x>1", "--where k==a --by k"}) {
        const Plan alone =
            testing::plan_of(dataset, fmt::format("{} x {} --epsilon inf", statistic, flags));
        request.releases.push_back(alone.request().releases.front());
      }
    }
    const Plan plan(dataset, request, {});
    const Json releases = testing::answer_to(plan)["releases"];
    EXPECT_EQ(plan.stages().size(), stages);
    EXPECT_EQ(passes, expected);
    ASSERT_EQ(releases.size(), 20);
    EXPECT_EQ(releases[6]["rows"][0]["value"], 5);  // The sum where x > 1.
    EXPECT_EQ(releases[7]["rows"][0]["value"], 4);  // The sum where k is a.
  }
}

// Keys are met again in their own batch, in later ones and in other parts.
TEST(Passes, TextKeysKeepTheirOwnRowsAcrossBatches) {
  constexpr std::size_t kKeys = 1500;
  std::vector<std::string> keys;
  for (std::size_t row = 0; row < 12 * kKeys; ++row) {
    keys.push_back(fmt::format("{:020}", row % kKeys));
    if (row % 7 == 0) keys.emplace_back();
  }
  const data::Dataset dataset =
      testing::dataset_of("privacy_unit = 'row'\n[columns]\nk.type = 'text'\nj.type = 'text'",
                          {{"k", keys}, {"j", keys}});
  for (const char* by : {"k", "j,k"}) {
    const Plan plan = testing::plan_of(dataset, fmt::format("count --by {} --epsilon inf", by));
    const Json rows = testing::answer_to(plan)["rows"];
    ASSERT_EQ(rows.size(), kKeys);
    for (std::size_t key = 0; key < kKeys; ++key) {
      ASSERT_EQ(rows[key]["key"]["k"], fmt::format("{:020}", key));
      ASSERT_EQ(rows[key]["value"], 12);
    }
  }
}

}  // namespace
}  // namespace privet::stats
