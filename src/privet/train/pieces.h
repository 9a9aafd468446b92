// A scan whose batches each become a piece, kept in the source's order.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "privet/data/scan.h"
#include "privet/mechanisms/clip_margin.h"

namespace privet::train {

// Calls make(worker, batch) from the pool's threads. Throws InputError for bad input.
template <typename Piece>
std::vector<Piece> read_pieces(
    const data::Dataset& dataset, const data::ScanRequest& request, ThreadPool& pool,
    absl::FunctionRef<Piece(int worker, const data::Batch& batch)> make) {
  std::multimap<std::uint64_t, Piece> by_position;
  std::mutex mutex;
  std::atomic<std::size_t> rows = 0;
  data::scan(dataset, request, pool, [&](int worker, const data::Batch& batch) {
    if (rows.fetch_add(batch.rows) + batch.rows > mechanisms::kMaxTrainingUnits) {
      throw InputError("a model takes at most {} rows at a time; use part of the source",
                       mechanisms::kMaxTrainingUnits);
    }
    Piece piece = make(worker, batch);
    const std::scoped_lock lock(mutex);
    by_position.emplace(batch.position, std::move(piece));
  });
  std::vector<Piece> pieces;
  pieces.reserve(by_position.size());
  for (auto& [position, piece] : by_position) pieces.push_back(std::move(piece));
  return pieces;
}

}  // namespace privet::train
