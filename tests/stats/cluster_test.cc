#include <gtest/gtest.h>

#include <memory>
#include <utility>

#include "privet/stats/cluster/parcels.h"
#include "privet/stats/cluster/tasks.h"
#include "privet/stats/estimates.h"
#include "privet/stats/run.h"
#include "stats/study.h"
#include "support/refusal.h"

namespace privet::stats {
namespace {

using ::testing::HasSubstr;

// Runs the tasks one after another. Row r lies in partition r modulo their number.
struct LocalCluster : cluster::Cluster {
  data::Table table;
  std::size_t partitions = 3;
  std::size_t limit = 1 << 24;
  bool splits_buckets = false;             // As an engine might, to even out its tasks.
  mutable std::vector<std::size_t> sizes;  // Of the totals of each pass.

  std::shared_ptr<const data::Source> partition(std::size_t first) const {
    data::Table part = table;
    for (data::TableColumn& column : part) {
      std::visit(
          [&](auto& cells) {
            const auto all = std::exchange(cells, {});
            for (std::size_t row = first; row < all.size(); row += partitions)
              cells.push_back(all[row]);
          },
          column.values);
    }
    return data::table_source(std::move(part));
  }

  static std::function<std::optional<std::string_view>()> each(
      const std::vector<std::string>& messages) {
    return [&messages, at = std::size_t{0}]() mutable -> std::optional<std::string_view> {
      if (at == messages.size()) return std::nullopt;
      return messages[at++];
    };
  }

  Passes start(const Order& order) const override {
    const auto brief = std::make_shared<cluster::Brief>(order.brief);
    std::vector<std::vector<std::string>> inboxes(partitions);
    for (std::size_t from = 0; from < partitions; ++from) {
      for (cluster::Parcel& parcel : cluster::pack(*brief, partition(from))) {
        const std::size_t to = order.by_person && !splits_buckets ? parcel.bucket : from;
        inboxes[to % partitions].push_back(std::move(parcel.bytes));
      }
    }
    return [=, this](const std::string& bytes) {
      const auto pass = cluster::Pass::from(bytes);
      std::vector<std::string> subtotals;
      subtotals.reserve(inboxes.size());
      for (const auto& inbox : inboxes) {
        auto parcels = each(inbox);
        subtotals.push_back(cluster::tally(*brief, pass, parcels));
      }
      auto messages = each(subtotals);
      std::string total = cluster::merge(*brief, pass, messages);
      sizes.push_back(total.size());
      return total;
    };
  }

  std::size_t most_bytes() const override { return limit; }
};

constexpr const char* kColumns = R"(
[columns]
x = { bounds = [-3.5, 90] }
free = { type = "number" }
c = { categories = ["a", "b"], other = "rest" }
t = { type = "text" }
u = { type = "text" }
band = { from = "x", edges = [0, 30, 60, 90] })";

// 101 people of five or six rows, whose IDs are spelt in several ways.
std::shared_ptr<LocalCluster> visits() {
  std::vector<std::string> ids, categories, texts, others;
  std::vector<double> numbers;
  for (int row = 0; row < 600; ++row) {
    const int person = row % 101;
    ids.push_back(fmt::format("{}{}{}", row % 2 == 0 ? " " : "",
                              person % 2 == 0 ? ""
                              : row % 3 == 0  ? "\u00E9"
                                              : "e\u0301",
                              person));
    categories.emplace_back(1, "abcA"[row % 4]);
    texts.push_back(row % 19 == 0 ? "" : fmt::format("key {}", row * row % 23));
    others.push_back(fmt::format("v{}", row * 7 % 41));
    numbers.push_back(row % 17 == 0 ? std::nan("") : row * 37 % 1009 / 10.0 - 5);
  }
  auto cluster = std::make_shared<LocalCluster>();
  cluster->table = {{"id", ids},       {"x", numbers}, {"free", numbers},
                    {"c", categories}, {"t", texts},   {"u", others}};
  return cluster;
}

data::Dataset on(std::shared_ptr<const data::Source> source, const std::string& keys) {
  data::Dataset dataset = data::parse_declarations(keys + kColumns);
  dataset.source = std::move(source);
  return dataset;
}

// All statistics in one plan, under two filters.
Plan everything(const data::Dataset& dataset) {
  Request request{{}, true, {Decimal::infinity(), {}}, {}};
  for (const char* words :
       {"count", "count u --by t --where x>20", "histogram x --edges 0,10,50 --by c", "sum x",
        "mean x --by t,c", "variance x --by band", "proportion u --of v7 --by c",
        "proportion c --of b", "quantile x --q 0.1,0.5 --by t", "distinct u --by t",
        "distinct x --where x>20", dataset.has_people() ? "count --units --by c,t,u" : "count c"}) {
    const Plan alone = testing::plan_of(dataset, std::string(words) + " --epsilon inf");
    request.releases.push_back(alone.request().releases.front());
  }
  return {dataset, request, {}};
}

TEST(Cluster, GivesTheAnswersOfOneMachine) {
  const auto cluster = visits();
  for (const char* keys :
       {"privacy_unit = 'row'", "privacy_unit = 'id'\nmax_rows = 6", "privacy_unit = 'id'",
        "privacy_unit = 'id'\nmax_rows = 6\nneighbours = 'replace-one'\npublic_size = 101"}) {
    const data::Dataset here = on(data::table_source(cluster->table), keys);
    const data::Dataset there = on(cluster, keys);
    const Json expected = testing::answer_to(everything(here));
    for (const std::size_t partitions : {1, 7}) {
      cluster->partitions = partitions;
      EXPECT_EQ(testing::answer_to(everything(there)), expected) << keys << ", " << partitions;
    }
  }
}

TEST(Cluster, SumsAreEqualToTheLastBit) {
  const auto cluster = visits();
  const char* keys = "privacy_unit = 'id'\nmax_rows = 6";
  const data::Dataset here = on(data::table_source(cluster->table), keys);
  const data::Dataset there = on(cluster, keys);
  const Plan plan = testing::plan_of(here, "variance x --by c --epsilon 1");
  const std::vector<Question> questions = plan.design().questions();
  const auto totals = [&](auto reader) {
    const std::vector<std::uint32_t> groups = {0, 1, 2};
    return exact_totals(plan.design().measurements[0], reader.read(questions)[0], groups, 3);
  };
  const auto expected = totals(Reader(here, plan.layout(), 1, random::BitSource::insecure(1)));
  EXPECT_TRUE(expected[0] > Int128{1} << 40);
  EXPECT_TRUE(totals(cluster::Driver(there, plan.layout(), {})) == expected);
}

TEST(Cluster, CapsAPersonOnceHoweverTheirIdIsSpelt) {
  const data::Dataset dataset = on(visits(), "privacy_unit = 'id'\nmax_rows = 2");
  EXPECT_EQ(
      testing::answer_to(testing::plan_of(dataset, "count --epsilon inf"))["rows"][0]["value"],
      202);
}

TEST(Cluster, ChecksAsOneMachineDoes) {
  const auto cluster = visits();
  const auto figures = [](const data::CheckResult& result) {
    std::vector all = {result.units, result.counts.rows};
    for (const auto& [missing, invalid, clamped, other] : result.counts.columns)
      all.insert(all.end(), {missing, invalid, clamped, other});
    for (const auto& [cap, rows, people] : result.caps) all.insert(all.end(), {cap, rows, people});
    return all;
  };
  ThreadPool pool(1);
  for (const char* keys : {"privacy_unit = 'row'", "privacy_unit = 'id'"}) {
    EXPECT_EQ(figures(cluster::check(on(cluster, keys))),
              figures(data::check(on(data::table_source(cluster->table), keys), pool)));
  }
}

TEST(Cluster, CapsAPersonOnceOverManyBatches) {
  std::vector<std::string> ids(20'000);
  for (std::size_t row = 0; row < ids.size(); ++row) ids[row] = std::to_string(row / 200);
  const auto cluster = std::make_shared<LocalCluster>();
  cluster->table = {{"id", ids}};
  const data::Dataset dataset = on(cluster, "privacy_unit = 'id'\nmax_rows = 2");
  EXPECT_EQ(
      testing::answer_to(testing::plan_of(dataset, "count --epsilon inf"))["rows"][0]["value"],
      200);
}

TEST(Cluster, RefusesSubtotalsThatShareABucket) {
  const auto cluster = visits();
  cluster->splits_buckets = true;
  const data::Dataset dataset = on(cluster, "privacy_unit = 'id'\nmax_rows = 2");
  const Plan plan = testing::plan_of(dataset, "count --epsilon 1");
  EXPECT_THAT(testing::refusal<Error>([&] { return testing::answer_to(plan); }),
              HasSubstr("the same people to two tasks"));
}

TEST(Cluster, ChecksThePublicSizeBeforeTheFilter) {
  for (const auto& [unit, size] : {std::pair{"row", 600}, {"id", 101}}) {
    const auto answer = [&](int declared) {
      const data::Dataset dataset =
          on(visits(), fmt::format("privacy_unit = '{}'\nmax_rows = 1\nneighbours = 'replace-one'\n"
                                   "public_size = {}",
                                   unit, declared));
      return testing::answer_to(testing::plan_of(dataset, "count --where x>1000 --epsilon inf"));
    };
    EXPECT_EQ(answer(size)["rows"][0]["value"], 0);
    EXPECT_THAT(testing::refusal([&] { return answer(size - 1); }), HasSubstr("public_size"));
  }
}

TEST(Cluster, TotalsTooLargeForTheDriverAreRefusedByTheFirstPass) {
  for (const char* words : {"mean x --by t,u", "distinct x --by t", "median free --by t",
                            "median x --by c", "count --units --by u"}) {
    const auto cluster = visits();
    const data::Dataset dataset = on(cluster, "privacy_unit = 'id'");
    const Plan plan = testing::plan_of(dataset, std::string(words) + " --epsilon inf");
    testing::answer_to(plan);
    ASSERT_EQ(cluster->sizes.size(), 2) << words;
    EXPECT_LE(cluster->sizes[1], cluster->sizes[0]) << words;

    cluster->limit = cluster->sizes[1] - 1;
    EXPECT_THAT(testing::refusal([&] { stats::Run(plan, 1, random::BitSource::secure()); }),
                HasSubstr("spark.driver.maxResultSize"));
  }
}

TEST(Cluster, RefusesAMessageThatIsCutShort) {
  const auto cluster = visits();
  const data::Dataset dataset = on(cluster, "privacy_unit = 'id'\nmax_rows = 2");
  const Plan plan = testing::plan_of(dataset, "mean x --by t --epsilon inf");
  const cluster::Brief brief(cluster::Brief::bytes(dataset, plan.layout()));
  const cluster::Pass pass{plan.design().questions(), cluster->limit};
  std::vector<std::string> parcels = {cluster::pack(brief, cluster->partition(0)).back().bytes};
  auto whole = LocalCluster::each(parcels);
  std::vector<std::string> subtotals = {cluster::tally(brief, pass, whole)};
  for (auto [task, messages] :
       {std::pair{&cluster::tally, parcels}, {&cluster::merge, subtotals}}) {
    while (!messages[0].empty()) {
      messages[0].pop_back();
      auto cut = LocalCluster::each(messages);
      EXPECT_THROW(task(brief, pass, cut), Error);
    }
  }
}

}  // namespace
}  // namespace privet::stats
