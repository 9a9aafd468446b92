#include "privet/data/scan.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <limits>
#include <mutex>

#include "privet/base/interruption.h"
#include "privet/data/batch_reader.h"

namespace privet::data {
namespace {

// Hands out the parts in order. Of several failures it keeps that of the earliest part, so the
// message does not depend on the threads.
class PartQueue {
 public:
  explicit PartQueue(Parts parts) : parts_(std::move(parts)) {}

  std::optional<Part> take(std::uint64_t& index) {
    const std::scoped_lock lock(mutex_);
    index = taken_++;
    if (ended_ || !is_needed(index)) return std::nullopt;
    ended_ = true;  // Stays so if the source throws.
    std::optional<Part> part = parts_();
    ended_ = !part;
    return part;
  }

  bool is_needed(std::uint64_t index) const { return index < failed_index_; }

  void fail(std::uint64_t index) {
    const std::scoped_lock lock(mutex_);
    if (!is_needed(index)) return;
    failed_index_ = index;
    failure_ = std::current_exception();
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::mutex mutex_;
  Parts parts_;
  std::uint64_t taken_ = 0;
  bool ended_ = false;
  std::atomic<std::uint64_t> failed_index_ = std::numeric_limits<std::uint64_t>::max();
  std::exception_ptr failure_;
};

// Gives the number of rows in the part.
std::int64_t read_part(const Part& part, std::uint64_t index, const PartQueue& queue,
                       const ScanPlan& plan, BatchReader& reader,
                       absl::FunctionRef<void(const Batch&)> visit) {
  std::int64_t rows = 0;
  Owned<ArrowArrayStream> stream;
  const auto require_ok = [&](int code) {
    if (code == 0) return;
    // The producer's own message is left out, since it may quote a cell.
    throw InputError("cannot read on from {}: the data is damaged; write it again",
                     part.place(rows));
  };
  part.open(&stream);
  Owned<ArrowSchema> schema;
  require_ok(stream.get_schema(&stream, &schema));
  for (std::uint64_t position = index << 32; queue.is_needed(index);) {
    Owned<ArrowArray> records;
    require_ok(stream.get_next(&stream, &records));
    if (records.release == nullptr) break;
    reader.bind(part, rows, schema, records);
    const auto step = static_cast<std::int64_t>(plan.batch_rows);
    for (std::int64_t first = 0; first < records.length; first += step) {
      stop_if_asked();
      Batch& batch =
          reader.read({first, static_cast<std::size_t>(std::min(step, records.length - first))});
      batch.position = position++;
      if (batch.rows > 0) visit(batch);
    }
    rows += records.length;
  }
  return rows;
}

}  // namespace

ScanCounts scan(const Dataset& dataset, const ScanRequest& request, ThreadPool& pool,
                absl::FunctionRef<void(int, const Batch&)> visit) {
  if (!dataset.source) throw InputError("the dataset has no source to read");
  const ScanPlan plan(dataset, request);
  PartQueue queue(dataset.source->open(plan.read));
  ScanCounts total{0, std::vector<CellCounts>(plan.outputs.size())};
  std::mutex total_mutex;
  pool.run([&](int worker) {
    BatchReader reader(plan);
    std::int64_t rows = 0;
    std::uint64_t index = 0;
    try {
      while (const std::optional<Part> part = queue.take(index)) {
        rows += read_part(*part, index, queue, plan, reader,
                          [&](const Batch& batch) { visit(worker, batch); });
      }
    } catch (...) {
      queue.fail(index);
    }
    const std::scoped_lock lock(total_mutex);
    total.rows += rows;
    for (std::size_t column = 0; CellCounts& sum : total.columns) {
      const CellCounts& counts = reader.counts(plan.outputs[column++]);
      sum = {sum.missing + counts.missing, sum.invalid + counts.invalid,
             sum.clamped + counts.clamped, sum.other + counts.other};
    }
  });
  queue.rethrow_failure();
  return total;
}

}  // namespace privet::data
