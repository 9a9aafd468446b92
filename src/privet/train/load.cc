// Examples from a dataset's source.
#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <iterator>
#include <utility>

#include "privet/train/examples.h"
#include "privet/train/pieces.h"

namespace privet::train {
namespace {

struct Piece {
  Records records;
  std::vector<data::PersonId> people;
};

Piece piece_of(const data::Batch& batch, const RecordFormat& format) {
  Piece piece{format.pack(batch), {}};
  std::vector<Record>& rows = piece.records.rows;
  for (std::size_t row = 0; row < batch.people.size(); ++row) {
    if (!std::isnan(rows[row].target)) piece.people.push_back(batch.people[row]);
  }
  std::erase_if(rows, [](const Record& row) { return std::isnan(row.target); });
  return piece;
}

}  // namespace

Examples Examples::labelled(const data::Dataset& dataset, const Encoding& encoding,
                            const data::Filter& filter, ThreadPool& pool) {
  return load(dataset, encoding, filter, true, pool);
}

Examples Examples::unlabelled(const data::Dataset& dataset, const Encoding& encoding,
                              ThreadPool& pool) {
  return load(dataset, encoding, {}, false, pool);
}

Examples Examples::load(const data::Dataset& dataset, const Encoding& encoding,
                        const data::Filter& filter, bool labelled, ThreadPool& pool) {
  Examples examples{RecordFormat(encoding)};
  const data::ScanRequest request{labelled ? encoding.columns() : encoding.feature_columns(),
                                  filter, labelled};
  std::vector<Piece> pieces = read_pieces<Piece>(
      dataset, request, pool,
      [&](int, const data::Batch& batch) { return piece_of(batch, examples.format_); });
  std::size_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.records.rows.size();
  examples.rows_.reserve(rows);
  std::vector<data::PersonId> person_of_row;
  if (labelled && dataset.has_people()) person_of_row.reserve(rows);
  for (Piece& next : pieces) {
    Piece piece = std::move(next);  // Freed as soon as it is copied.
    examples.storage_.push_back(std::move(piece.records.storage));
    std::ranges::copy(piece.records.rows, std::back_inserter(examples.rows_));
    std::ranges::copy(piece.people, std::back_inserter(person_of_row));
  }
  if (labelled && dataset.has_people()) examples.group_by_person(person_of_row);
  return examples;
}

void Examples::group_by_person(const std::vector<data::PersonId>& person_of_row) {
  std::vector<std::pair<data::PersonId, std::uint32_t>> order;
  order.reserve(rows());
  for (std::uint32_t row = 0; row < rows(); ++row) order.emplace_back(person_of_row[row], row);
  // The first half of an ID nearly always decides, and comparing it alone takes no branch.
  boost::sort::pdqsort_branchless(order.begin(), order.end(), [](const auto& a, const auto& b) {
    return a.first.low < b.first.low;
  });
  for (auto run = order.begin(); run != order.end();) {
    const auto end = std::find_if(
        run, order.end(), [&](const auto& next) { return next.first.low != run->first.low; });
    std::sort(run, end);
    run = end;
  }
  std::vector<Record> grouped;
  grouped.reserve(rows());
  for (const auto& [person, row] : order) {
    if (people_.empty() || people_.back() != person) {
      people_.push_back(person);
      starts_.push_back(static_cast<std::uint32_t>(grouped.size()));
    }
    grouped.push_back(rows_[row]);
  }
  starts_.push_back(static_cast<std::uint32_t>(grouped.size()));
  rows_ = std::move(grouped);
}

}  // namespace privet::train
