#include "privet/stats/plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "privet/stats/estimates.h"

namespace privet::stats {
namespace {

const char* const kPurchaseShare = "0.15";  // Of epsilon, for the caps and again for the bounds.
constexpr std::int64_t kUndeclared = 0;     // As a cap on rows.
constexpr double kAssumedGroups = 30;       // Where keys are unknown.
constexpr int kEpsilonDigits = 5;           // Of one that --error finds.

// The cap on rows, or for a release that counts distinct things, on those.
std::optional<std::int64_t> declared_cap(const Release& release, bool distinct) {
  const bool rows_are_groups =
      release.statistic == Statistic::kDistinct ? release.by.empty() : distinct;
  if (!rows_are_groups || !release.max_groups) return release.max_rows;
  return std::min(*release.max_groups, release.max_rows.value_or(*release.max_groups));
}

// Whether every row has a value in the column.
bool is_always_there(const data::Dataset& dataset, const std::optional<std::string>& name) {
  if (!name) return true;
  const data::Column& column = dataset.column(*name);
  return column.required && !dataset.spelling.invalid_is_missing &&
         column.as<data::DerivedColumn>() == nullptr;
}

// Releases that want much the same share a purchase, and the most exacting one sets its aim.
std::size_t list(std::vector<Purchase>& purchases, const Purchase& purchase) {
  const auto serves = [&](const Purchase& listed) {
    return listed.view == purchase.view &&
           std::abs(std::log2(listed.weight / purchase.weight)) <= 1;
  };
  const std::size_t at = std::ranges::find_if(purchases, serves) - purchases.begin();
  if (at == purchases.size()) purchases.push_back(purchase);
  purchases[at].tolerated = std::min(purchases[at].tolerated, purchase.tolerated);
  return at;
}

}  // namespace

Plan::Plan(const data::Dataset& dataset, Request request, const ledger::Terms& terms)
    : dataset_(&dataset), request_(std::move(request)), terms_(terms) {
  std::int64_t rows = 0;
  for (const Release& release : request_.releases) {
    add(release);
    rows += layout_.groupings[subjects_.back().view.grouping].size().value_or(1) *
            std::max<std::int64_t>(1, std::ssize(release.q));
    if (rows > kMaxDeclaredRows) {
      throw InputError("the answer would have more than {} rows: ask for fewer groups",
                       kMaxDeclaredRows);
    }
  }
  list_purchases();
  if (request_.error) {
    meet_error(*request_.error);
  } else {
    make_stages(request_.budget);
  }
}

std::size_t Plan::filter_of(const Release& release) {
  std::vector<data::Filter>& filters = layout_.filters;
  const std::size_t at =
      std::ranges::find(filters, release.filter.texts(), &data::Filter::texts) - filters.begin();
  if (at == filters.size()) filters.push_back(release.filter);
  return at;
}

std::size_t Plan::grouping_of(std::vector<KeyColumn> keys) {
  std::vector<Grouping>& groupings = layout_.groupings;
  const std::size_t at = std::ranges::find(groupings, keys, &Grouping::keys) - groupings.begin();
  if (at == groupings.size()) groupings.emplace_back(*dataset_, std::move(keys));
  return at;
}

Value Plan::value_of(const Release& release) {
  if (!release.column || release.statistic == Statistic::kHistogram) return {};
  if (release.statistic == Statistic::kCount) return {Value::kPresence, *release.column};
  if (release.of) return {Value::kMatch, *release.column, *release.of};
  if (dataset_->column(*release.column).as<data::TextColumn>() == nullptr) {
    return {Value::kItself, *release.column};
  }
  return {Value::kTextKey, *release.column, {}, grouping_of({{*release.column, {}}})};
}

// No cap needs to be higher than the number of distinct things that there are.
std::int64_t Plan::most_rows(const Subject& subject) const {
  const auto groups = layout_.groupings[subject.view.grouping].size();
  const auto values = subject.release.statistic == Statistic::kDistinct ? subject.categories : 1;
  if (!subject.view.caps.distinct || !groups || !values) return mechanisms::kMaxCap;
  return std::min(*groups * *values, mechanisms::kMaxCap);
}

void Plan::add(const Release& release) {
  std::vector<KeyColumn> keys;
  keys.reserve(release.by.size() + 1);
  for (const std::string& name : release.by) keys.push_back({name, {}});
  if (release.statistic == Statistic::kHistogram) keys.push_back({*release.column, release.edges});
  const bool is_grouped = !keys.empty();
  std::vector<std::string> read = release.by;
  if (release.column) read.push_back(*release.column);
  for (std::string& name : read) {
    if (std::ranges::count(layout_.columns, name) == 0) layout_.columns.push_back(std::move(name));
  }

  Subject& subject = subjects_.emplace_back();
  subject.release = release;
  subject.view = {filter_of(release), grouping_of(std::move(keys)), value_of(release), {}};
  if (release.needs_bounds()) subject.bounds = dataset_->column(*release.column).bounds();
  if (release.statistic == Statistic::kDistinct) {
    const auto labels = dataset_->column(*release.column).labels();
    if (!labels.empty()) subject.categories = std::ssize(labels);
  }

  mechanisms::Caps& caps = subject.view.caps;
  caps.distinct = release.units || release.statistic == Statistic::kDistinct;
  caps.groups = release.max_groups.value_or(mechanisms::Caps::kNone);
  caps.rows =
      std::min(declared_cap(release, caps.distinct).value_or(kUndeclared), most_rows(subject));
  if (most_rows(subject) == 1 || subject.categories == 1) caps.rows = 1;
  // A count of one or two has a sensitivity of 1 under any cap, so none is worth buying.
  if (caps.rows == kUndeclared && subject.categories == 2 && !is_grouped) caps.rows = 2;

  if (dataset_->neighbours == Neighbours::kReplaceOne && caps.rows == 1 && !is_grouped &&
      release.filter.conditions.empty() && is_always_there(*dataset_, release.column)) {
    subject.complete_size = dataset_->public_size;
  }
}

void Plan::list_purchases() {
  Rational total_weight;
  for (const Release& release : request_.releases) total_weight += release.weight;
  for (const Subject& subject : subjects_) {
    const Release& release = subject.release;
    const View& view = subject.view;
    // The noise on all groups together is worth about this many rows at the cap or at the bound.
    const auto groups = layout_.groupings[view.grouping].size();
    const double noise_at_one = (groups ? static_cast<double>(*groups) : kAssumedGroups) *
                                to_double(total_weight / release.weight);
    const double noise = noise_at_one / request_.budget.epsilon.nearest();

    Needs& needs = needs_.emplace_back();
    if (view.caps.rows == kUndeclared) {
      View counted{view.filter, grouping_of({}), {}, {}};
      if (view.caps.distinct) {
        counted = {view.filter,
                   view.grouping,
                   view.value,
                   {.rows = mechanisms::kMaxBoughtCap, .distinct = true}};
      }
      // A dropped row takes all of itself from a total. From a ratio or a quantile it takes only
      // how far such rows differ from the rest, which is seldom above a tenth of the range.
      const bool is_total = release.is_count() || release.statistic == Statistic::kSum ||
                            release.denominator || view.caps.distinct;
      const double leeway = is_total ? 1 : 12;
      // Finding where many people are left over takes less epsilon than finding where few are.
      const double weight = 1 / std::clamp(leeway * noise_at_one, 50.0, 1000.0);
      needs.cap = list(caps_, {counted, std::min(leeway * noise, 1e15), weight});
    }
    if (release.needs_bounds() && !subject.bounds) {
      const bool is_linear =
          release.statistic == Statistic::kSum || release.statistic == Statistic::kMean;
      needs.bounds =
          list(bounds_, {{view.filter, grouping_of({}), view.value, {}}, is_linear ? noise : 0});
    }
  }
}

Bought Plan::stand_ins(std::int64_t cap) const {
  return {std::vector(caps_.size(), cap), std::vector<mechanisms::BoughtBounds>(bounds_.size())};
}

Design Plan::uncalibrated(const Bought& bought) const {
  std::vector<Subject> subjects = subjects_;
  for (std::size_t at = 0; at < subjects.size(); ++at) {
    const auto [cap, bounds] = needs_[at];
    if (cap) subjects[at].view.caps.rows = std::min(bought.caps[*cap], most_rows(subjects[at]));
    if (bounds) subjects[at].bounds = {bought.bounds[*bounds].lower, bought.bounds[*bounds].upper};
  }
  return {subjects, layout_, dataset_->neighbours, request_.budget.epsilon.is_infinite()};
}

Design Plan::design(const Bought& bought) const {
  Design design = uncalibrated(bought);
  design.events = best_events(design.demands, stages_.back(), terms_);
  return design;
}

std::vector<Question> Plan::ceilings() const {
  const Design design = uncalibrated(stand_ins(1));
  std::vector<Question> questions = design.questions();
  for (Question& question : questions) question.view.caps = kEveryRow;
  for (std::size_t at = 0; at < subjects_.size(); ++at) {
    // The grid is not known yet, but each occupied point needs a value of its own.
    if (needs_[at].bounds && subjects_[at].release.is_quantile() &&
        !design.has_few_points(design.measurements[at])) {
      questions[at].tally = mechanisms::DistinctValues();
    }
  }
  return questions;
}

void Plan::make_stages(const Budget& budget) {
  stages_.clear();
  Budget left = budget;
  const auto buy = [&](const char* label, const std::vector<Purchase>& purchases,
                       const Demand& kind) {
    if (purchases.empty()) return;
    std::vector demands(purchases.size(), kind);
    for (std::size_t at = 0; at < demands.size(); ++at) demands[at].weight = purchases[at].weight;
    const Budget share = {budget.epsilon * Decimal(kPurchaseShare), {}};
    stages_.push_back(best_stage(label, demands, share, terms_));
    left = left - share;
  };
  buy("caps", caps_, {Demand::kChoice, 1});
  buy("bounds", bounds_,
      {Demand::kTotals, 1, mechanisms::Magnitudes::sensitivity(dataset_->neighbours),
       Mechanism::kLaplace});

  // A high cap favours Gaussian noise the most. If delta is of no use even then, it is not charged.
  Design design = uncalibrated(stand_ins(mechanisms::kMaxBoughtCap));
  if (!design.demands.empty()) {
    stages_.push_back(best_stage("answer", design.demands, left, terms_));
    design.events = *stages_.back().events;
  }
  if (buys()) {
    stages_.back().events.reset();
  } else {
    design_ = std::move(design);
  }
}

void Plan::meet_error(double error) {
  if (buys()) {
    throw InputError(
        "--error needs the noise to be known before any data is read, but this request would buy "
        "{}. Declare {}, or give --epsilon.",
        caps_.empty() ? "its bounds" : "a cap for each person",
        caps_.empty() ? "them in the dataset file" : "it with --max-rows");
  }
  const auto is_enough = [&](const Decimal& epsilon) {
    make_stages({epsilon, request_.budget.delta});
    const auto margin = known_margin(*design_, design_->measurements.front());
    if (!margin) {
      throw InputError(
          "the error of this {} depends on the data, so --error cannot set it. Give --epsilon, and "
          "see the noise with --dry-run{}.",
          to_text(subjects_.front().release.statistic),
          subjects_.front().release.statistic == Statistic::kMean
              ? "; or give a public --denominator"
              : "");
    }
    return *margin <= error;
  };
  Decimal low("1e-12");
  Decimal high("1");
  while (!is_enough(high)) {
    if (high >= Decimal("1e12"))
      throw InputError("no epsilon up to 1e12 gives an error as small as {}", error);
    low = high;
    high = high * Decimal("10");
  }
  while (true) {
    const Decimal middle =
        Decimal::rounded_up(std::sqrt(low.nearest() * high.nearest()), kEpsilonDigits);
    if (middle >= high) break;
    (is_enough(middle) ? high : low) = middle;
  }
  make_stages({high, request_.budget.delta});
}

}  // namespace privet::stats
