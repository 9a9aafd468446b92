#include "privet/train/memory.h"

#include <algorithm>
#include <new>

#include "privet/base/errors.h"
#include "privet/base/pages.h"

namespace privet::train {
namespace {

constexpr std::size_t kMicrobatchBytes = 1 << 28;

// For each parameter. A thread has two sums in double precision, and up to three copies in its
// layers. The optimiser has four values, and a checkpoint copies them twice on its way to the disk.
constexpr std::size_t kThreadBytesPerParameter = 2 * sizeof(double) + 3 * sizeof(float);
constexpr std::size_t kSharedBytesPerParameter = 3 * (4 * sizeof(float));

// A layer keeps a copy of its input, and its output with a gradient and a scaled copy of that.
std::size_t row_bytes(const nn::Network& network) {
  const nn::Inputs& inputs = network.architecture().inputs;
  std::size_t values = inputs.dense.size() + inputs.indices;
  for (const nn::PlacedLayer& layer : network.layers()) {
    values += layer.input.dense.size() + 3 * layer.output.size();
  }
  return values * sizeof(float);
}

}  // namespace

std::size_t rows_that_fit(const nn::Network& network) {
  return std::max<std::size_t>(kMicrobatchBytes / row_bytes(network), 1);
}

std::size_t microbatch_capacity(const nn::Network& network, std::size_t unit_rows,
                                const Resources& resources) {
  return std::clamp(std::min(resources.microbatch_rows, rows_that_fit(network)), unit_rows,
                    kMaxMicrobatchRows);
}

void require_memory(const nn::Network& network, std::size_t unit_rows, const Resources& resources) {
  const std::size_t parameters = network.parameter_count();
  const std::size_t each = microbatch_capacity(network, unit_rows, resources) * row_bytes(network) +
                           parameters * kThreadBytesPerParameter;
  const std::size_t bytes = resources.threads * each + parameters * kSharedBytesPerParameter;
  try {
    free_pages(allocate_pages(bytes, Pages::kSmall), bytes, Pages::kSmall);  // None is touched.
  } catch (const std::bad_alloc&) {
    throw InputError(
        "this run needs about {:.1f} GB of memory, which the system refuses. Nothing was charged. "
        "Choose a smaller model, or lower --threads, --microbatch-size or --max-rows.",
        static_cast<double>(bytes) / 1e9);
  }
}

}  // namespace privet::train
