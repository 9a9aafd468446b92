#include "privet/data/scan.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <utility>

#include "privet/base/interruption.h"
#include "privet/data/batch_reader.h"

namespace privet::data {
namespace {

// Of a batch: the index of its part above 32 bits, and below them its own within that part.
using Position = std::uint64_t;

// Of several failures it keeps the earliest in the source, so the message does not depend on the
// threads.
class FirstFailure {
 public:
  bool comes_after(Position position) const { return position < position_; }

  void note(Position position) {
    const std::scoped_lock lock(mutex_);
    if (!comes_after(position)) return;
    position_ = position;
    failure_ = std::current_exception();
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::mutex mutex_;
  std::atomic<Position> position_ = std::numeric_limits<Position>::max();
  std::exception_ptr failure_;
};

// The record batches of a part, each of which goes to just one of the threads that ask.
class PartStream {
 public:
  struct Records {
    Owned<ArrowArray> array;
    std::int64_t first_row = 0;
  };

  PartStream(Part part, Position start) : part_(std::move(part)), position_(start) {}

  const Part& part() const { return part_; }
  const ArrowSchema& schema() const { return schema_; }

  // False at the end. `position` becomes that of the records, or of the end or the failure.
  bool next(Records& records, std::int64_t batch_rows, Position& position) {
    const std::scoped_lock lock(mutex_);
    position = position_;
    if (std::exchange(ended_, true)) return false;  // Stays so if the stream throws.
    if (stream_.release == nullptr) {
      part_.open(&stream_);
      require_ok(stream_.get_schema(&stream_, &schema_));
    }
    require_ok(stream_.get_next(&stream_, &records.array));
    if (records.array.release == nullptr) return false;
    ended_ = false;
    records.first_row = std::exchange(rows_, rows_ + records.array.length);
    position_ += (records.array.length + batch_rows - 1) / batch_rows;
    return true;
  }

 private:
  // The producer's own message is left out, since it may quote a cell.
  void require_ok(int code) const {
    if (code == 0) return;
    throw InputError("cannot read on from {}: the data is damaged; write it again",
                     part_.place(rows_));
  }

  Part part_;
  std::mutex mutex_;
  Owned<ArrowArrayStream> stream_;
  Owned<ArrowSchema> schema_;
  std::int64_t rows_ = 0;
  Position position_;
  bool ended_ = false;
};

// Hands out the parts in order.
class PartQueue {
 public:
  PartQueue(Parts parts, int workers) : parts_(std::move(parts)), latest_(workers) {}

  // Null at the end. `position` becomes that of the part, or of the failure.
  std::shared_ptr<PartStream> take(int worker, Position& position) {
    const std::scoped_lock lock(mutex_);
    position = taken_++ << 32;
    if (std::exchange(ended_, true)) return nullptr;  // Stays so if the source throws.
    std::optional<Part> part = parts_();
    if (!part) return nullptr;
    ended_ = false;
    auto stream = std::make_shared<PartStream>(std::move(*part), position);
    if (!stream->part().pieces) latest_[worker] = stream;
    return stream;
  }

  // For a caller that has met the end, after which this no longer changes.
  std::shared_ptr<PartStream> unfinished_by(int worker) const { return latest_[worker].lock(); }

 private:
  std::mutex mutex_;
  Parts parts_;
  std::uint64_t taken_ = 0;
  bool ended_ = false;
  std::vector<std::weak_ptr<PartStream>> latest_;  // By worker.
};

// One thread's share of a scan.
class Scanner {
 public:
  using Visit = absl::FunctionRef<void(int worker, const Batch&)>;

  Scanner(const ScanPlan& plan, int worker, Visit visit, FirstFailure& failure)
      : reader_(plan),
        batch_rows_(static_cast<std::int64_t>(plan.batch_rows)),
        worker_(worker),
        visit_(visit),
        failure_(failure) {}

  // Once no part is left it helps with those of others: a file may be one large row group.
  void run(PartQueue& queue, int workers) {
    try {
      while (const auto stream = queue.take(worker_, position_)) {
        stream->part().pieces ? read(stream->part().pieces()) : read(*stream);
        if (!failure_.comes_after(position_)) return;
      }
      for (int ahead = 1; ahead < workers; ++ahead) {
        if (const auto stream = queue.unfinished_by((worker_ + ahead) % workers)) read(*stream);
      }
    } catch (...) {
      failure_.note(position_);
    }
  }

  std::int64_t rows() const { return rows_; }
  const CellCounts& counts(std::size_t slot) const { return reader_.counts(slot); }

 private:
  void read(const Parts& pieces) {
    for (std::optional<Part> piece; failure_.comes_after(position_) && (piece = pieces());) {
      PartStream stream(std::move(*piece), position_);
      read(stream);
    }
  }

  void read(PartStream& stream) {
    while (true) {
      PartStream::Records records;
      if (!stream.next(records, batch_rows_, position_) || !failure_.comes_after(position_)) return;
      const std::int64_t rows = records.array.length;
      reader_.bind(stream.part(), records.first_row, stream.schema(), records.array);
      for (std::int64_t first = 0; first < rows; first += batch_rows_, ++position_) {
        stop_if_asked();
        Batch& batch =
            reader_.read({first, static_cast<std::size_t>(std::min(batch_rows_, rows - first))});
        batch.position = position_;
        if (batch.rows > 0) visit_(worker_, batch);
      }
      rows_ += rows;
    }
  }

  BatchReader reader_;
  std::int64_t batch_rows_;
  int worker_;
  Visit visit_;
  FirstFailure& failure_;
  Position position_ = 0;
  std::int64_t rows_ = 0;
};

}  // namespace

ScanCounts scan(const Dataset& dataset, const ScanRequest& request, ThreadPool& pool,
                absl::FunctionRef<void(int, const Batch&)> visit) {
  if (!dataset.source) throw InputError("the dataset has no source to read");
  const ScanPlan plan(dataset, request);
  PartQueue queue(dataset.source->open(plan.read), pool.size());
  FirstFailure failure;
  ScanCounts total{0, std::vector<CellCounts>(plan.outputs.size())};
  std::mutex total_mutex;
  pool.run([&](int worker) {
    Scanner scanner(plan, worker, visit, failure);
    scanner.run(queue, pool.size());
    const std::scoped_lock lock(total_mutex);
    total.rows += scanner.rows();
    for (std::size_t column = 0; CellCounts& sum : total.columns) {
      const CellCounts& counts = scanner.counts(plan.outputs[column++]);
      sum = {sum.missing + counts.missing, sum.invalid + counts.invalid,
             sum.clamped + counts.clamped, sum.other + counts.other};
    }
  });
  failure.rethrow();
  return total;
}

}  // namespace privet::data
