// Hashes of Arrow cells, for the fingerprint of a frame. Ledgers keep those, so they never change.
#pragma once

#include <cstdint>
#include <span>

#include "privet/data/arrow_abi.h"

namespace privet::data {

// Mixes each cell into the hash of its row. A number, a text or a gap counts the same in any
// layout.
void mix_in_cells(const ArrowSchema& schema, const ArrowArray& array,
                  std::span<std::uint64_t> rows);

}  // namespace privet::data
