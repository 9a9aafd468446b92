#include "privet/train/scores.h"

#include <algorithm>
#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "privet/mechanisms/noisy_totals.h"

namespace privet::train {
namespace {

constexpr std::int64_t kUnitWeight = std::int64_t{1} << 30;  // Above any unit's rows.
constexpr double kBinsPerLogit = 2;
constexpr std::size_t kBins = 40;  // Logits from -10 to 10.

bool has_auc(const Encoding& encoding) {
  return encoding.task() == nn::Task::kClassification && encoding.outputs() == 2;
}

const char* score_name(const Encoding& encoding) {
  return encoding.task() == nn::Task::kClassification ? "accuracy" : "rmse";
}

mechanisms::Sensitivity sensitivity_for(Neighbours neighbours) {
  const std::int64_t l1 = (neighbours == Neighbours::kReplaceOne ? 2 : 1) * kUnitWeight;
  return {l1, static_cast<double>(l1)};
}

// A model's outputs beside the targets.
class Outcomes {
 public:
  Outcomes(const Model& model, const Examples& examples, ThreadPool& pool)
      : encoding_(&model.encoding),
        examples_(&examples),
        outputs_(outputs_of(model, examples, pool)) {}

  std::size_t label(std::size_t row) const {
    return static_cast<std::size_t>(examples_->target(row));
  }

  // 1 for the right class and 0 for a wrong one, or the squared error as a share of the target's
  // range.
  double score(std::size_t row) const {
    const std::span own(&outputs_[row * encoding_->outputs()], encoding_->outputs());
    if (classifies()) return predicted_class(own) == label(row) ? 1 : 0;
    const auto [lower, upper] = encoding_->target.range;
    const double error = (static_cast<double>(own[0]) - examples_->target(row)) / (upper - lower);
    return error * error;
  }

  // The log odds of the second of two classes.
  double log_odds(std::size_t row) const {
    const double odds = static_cast<double>(outputs_[2 * row + 1]) - outputs_[2 * row];
    return std::isnan(odds) ? 0 : odds;
  }

  const char* name() const { return score_name(*encoding_); }

  double reported(double mean_score) const {
    if (classifies()) return mean_score;
    const auto [lower, upper] = encoding_->target.bounds.value();
    return std::sqrt(mean_score) * upper - std::sqrt(mean_score) * lower;
  }

 private:
  bool classifies() const { return encoding_->task() == nn::Task::kClassification; }

  const Encoding* encoding_;
  const Examples* examples_;
  std::vector<float> outputs_;
};

// The chance that one of the second class outranks one of the first; a tie counts half.
class RankSum {
 public:
  // Call with the weights of each group of ties, from the lowest score up.
  void add(double first_class, double second_class) {
    wins_ += second_class * (first_ + first_class / 2);
    first_ += first_class;
    second_ += second_class;
  }

  Json auc() const {
    if (first_ <= 0 || second_ <= 0) return nullptr;
    return std::clamp(wins_ / (first_ * second_), 0.0, 1.0);
  }

 private:
  double wins_ = 0;
  double first_ = 0;
  double second_ = 0;
};

Json exact_auc(const Outcomes& outcomes, std::size_t rows, ThreadPool& pool) {
  std::array<std::vector<double>, 2> odds;  // Of each class.
  for (std::size_t row = 0; row < rows; ++row) {
    odds[outcomes.label(row)].push_back(outcomes.log_odds(row));
  }
  pool.for_each(odds.size(), [&](int, std::size_t label) {
    boost::sort::pdqsort(odds[label].begin(), odds[label].end());
  });
  RankSum ranks;
  for (std::span<const double> first = odds[0], second = odds[1];
       first.size() + second.size() > 0;) {
    const double least =
        second.empty() || (!first.empty() && first[0] < second[0]) ? first[0] : second[0];
    const auto take_ties = [least](std::span<const double>& left) {
      double ties = 0;
      for (; !left.empty() && left[0] == least; left = left.subspan(1)) ++ties;
      return ties;
    };
    ranks.add(take_ties(first), take_ties(second));
  }
  return ranks.auc();
}

// Calls visit(row, weight). The weights of a unit's rows add up to kUnitWeight at most.
template <typename Visit>
void for_weighted_rows(const Examples& examples, Visit visit) {
  for (std::size_t unit = 0; unit < examples.units(); ++unit) {
    const std::int64_t weight = kUnitWeight / static_cast<std::int64_t>(examples.rows_of(unit));
    for (std::size_t row = examples.first_row(unit); row < examples.first_row(unit + 1); ++row) {
      visit(row, weight);
    }
  }
}

// From the two noisy sums of the score and of one minus it, so that no count has to be bought.
Json noisy_mean(const Outcomes& outcomes, const Examples& examples, ledger::Receipt receipt,
                mechanisms::Sensitivity sensitivity) {
  std::array<Int128, 2> exact{};
  for_weighted_rows(examples, [&](std::size_t row, std::int64_t weight) {
    const double score = std::fmin(outcomes.score(row), 1.0);  // NaN counts as 1.
    const std::int64_t part = std::llround(score * static_cast<double>(weight));
    exact[0] += part;
    exact[1] += weight - part;
  });
  const auto [totals, noise] = mechanisms::noisy_totals(std::move(receipt), exact, sensitivity);
  const double whole = std::max<double>(static_cast<double>(totals[0] + totals[1]), kUnitWeight);
  const double mean = std::clamp(static_cast<double>(totals[0]) / whole, 0.0, 1.0);
  // The error is a blend of the two draws, which is narrower than either.
  const double margin = std::log(20.0) * to_double(noise.scale) / whole;
  return {{outcomes.name(), outcomes.reported(mean)},
          {"low", outcomes.reported(std::max(mean - margin, 0.0))},
          {"high", outcomes.reported(std::min(mean + margin, 1.0))}};
}

// From each class's noisy histogram of log odds.
Json noisy_auc(const Outcomes& outcomes, const Examples& examples, ledger::Receipt receipt,
               mechanisms::Sensitivity sensitivity) {
  std::array<Int128, 2 * kBins> exact{};
  for_weighted_rows(examples, [&](std::size_t row, std::int64_t weight) {
    const double bin =
        std::clamp(outcomes.log_odds(row) * kBinsPerLogit + kBins / 2.0, 0.0, kBins - 1.0);
    exact[2 * static_cast<std::size_t>(bin) + outcomes.label(row)] += weight;
  });
  const auto [totals, noise] = mechanisms::noisy_totals(std::move(receipt), exact, sensitivity);
  // Most bins are empty. Leaving out those within two deviations of 0 removes most of the noise.
  const double least = 4 * to_double(noise.scale);
  RankSum ranks;
  for (std::size_t bin = 0; bin < kBins; ++bin) {
    const auto first = static_cast<double>(totals[2 * bin]);
    const auto second = static_cast<double>(totals[2 * bin + 1]);
    if (first + second > least) ranks.add(first, second);
  }
  return ranks.auc();
}

}  // namespace

Json exact_scores(const Model& model, const Examples& examples, ThreadPool& pool) {
  const Outcomes outcomes(model, examples, pool);
  double total = 0;
  for (std::size_t row = 0; row < examples.rows(); ++row) total += outcomes.score(row);
  const double mean = total / static_cast<double>(examples.rows());
  Json scores = {{outcomes.name(), json_number(outcomes.reported(mean))}};
  if (has_auc(model.encoding)) scores["auc"] = exact_auc(outcomes, examples.rows(), pool);
  return scores;
}

accounting::Events score_events(const Encoding& encoding, const Rational& epsilon,
                                Neighbours neighbours) {
  const std::size_t parts = has_auc(encoding) ? 2 : 1;
  return accounting::Events(
      parts, {accounting::DiscreteLaplace{epsilon / parts, sensitivity_for(neighbours).l1}});
}

Json noisy_scores(const Model& model, const Examples& examples, Neighbours neighbours,
                  std::vector<ledger::Receipt> receipts, ThreadPool& pool) {
  const Outcomes outcomes(model, examples, pool);
  const mechanisms::Sensitivity sensitivity = sensitivity_for(neighbours);
  Json scores = noisy_mean(outcomes, examples, std::move(receipts.at(0)), sensitivity);
  if (has_auc(model.encoding)) {
    scores["auc"] = noisy_auc(outcomes, examples, std::move(receipts.at(1)), sensitivity);
  }
  return scores;
}

Json unknown_scores(const Encoding& encoding) {
  Json scores = {{score_name(encoding), nullptr}, {"low", nullptr}, {"high", nullptr}};
  if (has_auc(encoding)) scores["auc"] = nullptr;
  return scores;
}

}  // namespace privet::train
