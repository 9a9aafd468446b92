#include "privet/stats/reader.h"

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include "privet/data/check.h"
#include "privet/stats/people.h"

namespace privet::stats {
namespace {

void merge(Tally& into, const Tally& other) {
  std::visit([&](auto& tally) { tally.merge(std::get<std::decay_t<decltype(tally)>>(other)); },
             into);
}

// The views of some questions, each once.
struct Views {
  std::vector<View> all;
  std::size_t capped = 0;                        // They come first.
  std::vector<std::vector<std::size_t>> askers;  // By view.

  Views(std::span<const Question> questions, bool has_people) {
    for (const Question& question : questions) {
      if (std::ranges::count(all, question.view) == 0) all.push_back(question.view);
    }
    const auto is_capped = [&](const View& view) { return has_people && view.caps != kEveryRow; };
    capped = std::ranges::partition(all, is_capped).begin() - all.begin();
    askers.resize(all.size());
    for (std::size_t question = 0; question < questions.size(); ++question)
      askers[std::ranges::find(all, questions[question].view) - all.begin()].push_back(question);
  }
};

}  // namespace

LayoutScan::LayoutScan(const data::Dataset& dataset, const Layout& layout) {
  request.columns = layout.columns;
  // The scan may drop rows itself if no view wants them and their people need not be counted.
  const bool drops = layout.filters.size() == 1 &&
                     (dataset.neighbours == Neighbours::kAddRemove || !dataset.has_people());
  if (drops) request.filter = layout.filters.front();
  for (const data::Filter& filter : layout.filters) {
    masks.emplace_back();
    if (drops || filter.conditions.empty()) continue;
    masks.back() = request.masks.size();
    request.masks.push_back(filter);
  }
}

GroupIndexes indexes_of(const Layout& layout, int workers) {
  GroupIndexes indexes;
  for (const Grouping& grouping : layout.groupings)
    indexes.emplace_back(grouping, layout.columns, workers);
  return indexes;
}

Reader::Reader(const data::Dataset& dataset, const Layout& layout, int threads,
               random::BitSource bits)
    : dataset_(dataset),
      layout_(layout),
      threads_(threads),
      bits_(std::move(bits)),
      scan_(dataset, layout),
      indexes_(indexes_of(layout, threads)) {}

std::vector<Tally> Reader::read(std::span<const Question> questions) {
  std::int64_t rows = 0;
  Tallied tallied = tally(questions, [&](ThreadPool& pool, Visit visit) {
    rows = data::scan(dataset_, scan_.request, pool, visit).rows;
  });
  data::require_public_size(dataset_, dataset_.has_people() ? tallied.people : rows);
  return std::move(tallied.tallies);
}

Reader::Tallied Reader::tally(std::span<const Question> questions,
                              absl::FunctionRef<void(ThreadPool&, Visit)> for_each_batch) {
  const Views views(questions, dataset_.has_people());
  std::vector<std::vector<Tally>> tallies(threads_);
  for (std::vector<Tally>& own : tallies) {
    for (const Question& question : questions) own.push_back(question.tally);
  }
  const auto take = [&](int worker, std::size_t view, const mechanisms::Contributions& rows) {
    for (const std::size_t question : views.askers[view]) {
      std::visit([&](auto& tally) { tally.add(rows); }, tallies[worker][question]);
    }
  };

  ThreadPool pool(threads_);
  std::deque<ViewRows> rows;
  for (int worker = 0; worker < threads_; ++worker)
    rows.emplace_back(dataset_, layout_, scan_.masks, indexes_, worker);
  std::optional<People> people;
  if (dataset_.has_people())
    people.emplace(std::span(views.all).first(views.capped), threads_, bits_);
  for_each_batch(pool, [&](int worker, const data::Batch& batch) {
    rows[worker].start(batch);
    if (people) people->add(worker, batch.people, rows[worker]);
    for (std::size_t view = views.capped; view < views.all.size(); ++view) {
      const auto [groups, values] = rows[worker].kept(views.all[view]);
      take(worker, view, {groups, values, {}, {}});
    }
  });
  const std::int64_t people_met = people ? people->finish(pool, take) : 0;

  for (; tallies.size() > 1; tallies.pop_back()) {
    pool.for_each(questions.size(), [&](int, std::size_t question) {
      merge(tallies.front()[question], tallies.back()[question]);
    });
  }
  return {std::move(tallies.front()), people_met};
}

}  // namespace privet::stats
