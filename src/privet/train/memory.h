// The memory that a network takes. It follows from public values alone.
#pragma once

#include <cstddef>

#include "privet/nn/network.h"
#include "privet/train/workload.h"

namespace privet::train {

// The most rows that a thread should pass through the network at once. At least 1.
std::size_t rows_that_fit(const nn::Network& network);

// The rows of a microbatch in training, where a unit has at most `unit_rows`.
std::size_t microbatch_capacity(const nn::Network& network, std::size_t unit_rows,
                                const Resources& resources);

// Throws InputError unless the system grants this process what a run needs beside its rows. Call it
// before the charge, since the run takes that memory only afterwards.
void require_memory(const nn::Network& network, std::size_t unit_rows, const Resources& resources);

}  // namespace privet::train
