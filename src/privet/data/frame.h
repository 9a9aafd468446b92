// A data frame in memory: Arrow arrays that some library made, shared and never copied.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "privet/data/arrow_export.h"

namespace privet::data {

struct FrameColumn {
  std::shared_ptr<const ArrowSchema> schema;
  std::vector<std::shared_ptr<const ArrowArray>> chunks;  // In the order of the rows.
  std::optional<std::vector<std::int64_t>> row_shape;     // Where it came from a plain array.

  // Reads to the end, unless `before_chunk` throws. Throws InputError if the producer fails.
  static FrameColumn of_stream(
      ArrowArrayStream& stream, absl::FunctionRef<void()> before_chunk = [] {});
  static FrameColumn of_values(ExportedColumn values, std::int64_t rows);

  // These two are for a column from `of_values`. Bit i of `valid` is 0 where row i is missing.
  FrameColumn with_nulls(std::string valid) const;
  FrameColumn as_codes_of(const FrameColumn& entries) const;

  std::int64_t rows() const;
};

struct Frame {
  std::int64_t rows = 0;
  std::vector<FrameColumn> columns;

  static Frame of_stream(
      ArrowArrayStream& stream,
      absl::FunctionRef<void()> before_chunk = [] {});  // Of record batches.
};

// Some rows of an array. The result borrows all that it points to, and is not to be released.
ArrowArray rows_of(const ArrowArray& array, std::int64_t first, std::int64_t count);

// Whether the offsets of its texts or lists stay within what the array holds. Libraries map
// damaged Feather files without looking, and a scan would follow their offsets out of the buffers.
bool has_sound_offsets(const ArrowSchema& schema, const ArrowArray& array);

}  // namespace privet::data
