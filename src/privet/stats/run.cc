#include "privet/stats/run.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "privet/base/interruption.h"
#include "privet/stats/description.h"
#include "privet/stats/estimates.h"

namespace privet::stats {
namespace {

using mechanisms::CountedGroups;

std::vector<Question> first_questions(const Plan& plan) {
  if (!plan.buys()) return plan.design().questions();
  std::vector<Question> questions;
  for (const Purchase& cap : plan.caps()) questions.push_back({cap.view, mechanisms::CapCounts()});
  for (const Purchase& bounds : plan.bounds())
    questions.push_back({bounds.view, mechanisms::Magnitudes()});
  return questions;
}

std::variant<Reader, cluster::Driver> reader_for(const Plan& plan, int threads,
                                                 random::BitSource bits) {
  if (cluster::cluster_of(plan.dataset()) == nullptr)
    return Reader(plan.dataset(), plan.layout(), threads, std::move(bits));
  return cluster::Driver(plan.dataset(), plan.layout(),
                         plan.buys() ? plan.ceilings() : std::vector<Question>());
}

CountedGroups select(const Selection& selection, const Tally& tally,
                     std::span<ledger::Receipt> receipts) {
  const auto own = receipts.subspan(selection.event);
  if (selection.method == Selection::kWeights) {
    return {
        mechanisms::select_by_weights(std::move(own[0]), std::move(own[1]),
                                      std::get<mechanisms::KeyWeights>(tally), selection.influence),
        {}};
  }
  const auto& counts = std::get<mechanisms::GroupMoments>(tally);
  if (selection.method == Selection::kVotes) {
    return {mechanisms::select_by_votes(std::move(own[0]), counts, selection.influence.neighbours),
            {}};
  }
  return mechanisms::select_by_counts(std::move(own[0]), std::move(own[1]), counts,
                                      selection.sensitivity, selection.influence.rows,
                                      selection.per_group());
}

// The order in which groups were met would tell on the data.
CountedGroups sorted_by_key(const CountedGroups& selected, const GroupIndex& index) {
  std::vector<std::size_t> order(selected.groups.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return index.precedes(selected.groups[a], selected.groups[b]);
  });
  CountedGroups sorted;
  for (const std::size_t at : order) {
    sorted.groups.push_back(selected.groups[at]);
    if (!selected.counts.empty()) sorted.counts.push_back(selected.counts[at]);
  }
  return sorted;
}

CountedGroups all_groups(const GroupIndex& index) {
  CountedGroups all{mechanisms::Groups(index.size()), {}};
  std::iota(all.groups.begin(), all.groups.end(), 0);
  return all;
}

std::vector<Row> measure(const Design& design, const Measurement& measurement, const Tally& tally,
                         const CountedGroups& shown, const GroupIndex& index,
                         std::span<ledger::Receipt> receipts) {
  if (shown.groups.empty()) return {};
  if (const auto* counts = std::get_if<mechanisms::GridCounts>(&tally)) {
    return quantile_rows(design, measurement, counts->ranks(shown.groups), receipts);
  }
  if (!shown.counts.empty())
    return rows_from(measurement, shown.counts, noise_of(design, measurement));
  if (!measurement.event) {
    // The public size, or the one category: the tally has no part in it.
    const Int128 constant = measurement.influence.complete_size.value_or(1);
    return rows_from(measurement, std::vector(shown.groups.size(), constant), {});
  }
  const mechanisms::NoisyTotals noisy = mechanisms::noisy_totals(
      std::move(receipts[*measurement.event]),
      exact_totals(measurement, tally, shown.groups, index.size()), *measurement.sensitivity());
  return rows_from(measurement, noisy.totals, noisy.noise);
}

Json row_json(Json key, const Row& row, bool is_date) {
  Json::object_t fields;
  fields.reserve(4 + (row.numerator ? 1 : 0) + (row.count ? 1 : 0) + (is_date ? 1 : 0));
  fields.emplace_back("key", std::move(key));
  fields.emplace_back("value", json_number(row.estimate.value));
  fields.emplace_back("low", json_number(row.estimate.low));
  fields.emplace_back("high", json_number(row.estimate.high));
  if (row.numerator) fields.emplace_back("numerator", json_number(*row.numerator));
  if (row.count)
    fields.emplace_back(row.numerator ? "denominator" : "count", json_number(*row.count));
  if (is_date) fields.emplace_back("date", data::date_text(std::round(row.estimate.value)));
  return fields;
}

Json rows_json(const data::Dataset& dataset, const Release& release, std::span<const Row> rows,
               const mechanisms::Groups& groups, const GroupIndex& index) {
  const bool is_date =
      release.needs_bounds() && dataset.column(*release.column).as<data::DateColumn>() != nullptr;
  const std::size_t each = std::max<std::size_t>(release.q.size(), 1);
  Json::array_t json;
  json.reserve(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    Json key = index.key(groups[at / each]);
    if (release.statistic == Statistic::kQuantile) key["q"] = to_double(release.q[at % each]);
    json.push_back(row_json(std::move(key), rows[at], is_date));
  }
  return json;
}

}  // namespace

Run::Run(const Plan& plan, int threads, random::BitSource bits)
    : plan_(plan), reader_(reader_for(plan, threads, std::move(bits))) {
  read(first_questions(plan));
}

void Run::read(std::span<const Question> questions) {
  tallies_ = std::visit([&](auto& reader) { return reader.read(questions); }, reader_);
}

const GroupIndex& Run::index(std::size_t grouping) const {
  return *std::visit([&](const auto& reader) { return &reader.index(grouping); }, reader_);
}

Json Run::draw(ledger::Charge& charge) && {
  if (!plan_.buys()) return answer(plan_.design(), {}, charge);
  const Bought bought = buy(charge);
  const Design design = plan_.design(bought);
  try {
    read(design.questions());
  } catch (const InputError& error) {
    throw Error(
        "the source changed while it was being read: {} Entry {} is paid for and has no answer "
        "yet: mend the source, and run the same command with --resume at no further cost.",
        error.what(), charge.entry().number);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {  // Of a cluster.
    throw Error(
        "{} Entry {} is paid for and has no answer yet: run the same command with --resume to get "
        "it at no further cost.",
        error.what(), charge.entry().number);
  }
  return answer(design, bought, charge);
}

Bought Run::buy(ledger::Charge& charge) const {
  Bought bought;
  std::size_t stage = 0;
  auto tally = tallies_.begin();
  if (!plan_.caps().empty()) {
    for (ledger::Receipt& receipt : charge.open_stage(stage++)) {
      bought.caps.push_back(
          mechanisms::buy_cap(std::move(receipt), std::get<mechanisms::CapCounts>(*tally++),
                              std::llround(plan_.caps()[bought.caps.size()].tolerated)));
    }
  }
  if (!plan_.bounds().empty()) {
    for (ledger::Receipt& receipt : charge.open_stage(stage)) {
      bought.bounds.push_back(mechanisms::buy_bounds(
          std::move(receipt), std::get<mechanisms::Magnitudes>(*tally++),
          plan_.dataset().neighbours, plan_.bounds()[bought.bounds.size()].tolerated));
    }
  }
  return bought;
}

Json Run::answer(const Design& design, const Bought& bought, ledger::Charge& charge) const {
  std::vector<ledger::Receipt> receipts;
  if (!design.events.empty())
    receipts = charge.open_stage(plan_.stages().size() - 1, design.events);

  std::vector<CountedGroups> selected;
  for (const Selection& selection : design.selections) {
    const Tally& tally = tallies_[design.measurements.size() + selected.size()];
    selected.push_back(
        sorted_by_key(select(selection, tally, receipts), index(selection.view.grouping)));
  }

  Json json = describe(plan_, design, &bought);
  for (std::size_t at = 0; at < design.measurements.size(); ++at) {
    const Measurement& measurement = design.measurements[at];
    const GroupIndex& keys = index(measurement.subject.view.grouping);
    const CountedGroups shown =
        measurement.selection ? selected[*measurement.selection] : all_groups(keys);
    const std::vector<Row> rows = measure(design, measurement, tallies_[at], shown, keys, receipts);
    Json& release = plan_.request().is_plan ? json["releases"][at] : json;
    release["rows"] =
        rows_json(plan_.dataset(), measurement.subject.release, rows, shown.groups, keys);
    measurement.subject.release.post_processing.note_in(release);
  }
  return json;
}

}  // namespace privet::stats
