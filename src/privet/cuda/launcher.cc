#include "privet/cuda/launcher.h"

#include <algorithm>
#include <span>
#include <type_traits>

namespace privet::cuda {
namespace {

static_assert(std::is_trivially_copyable_v<random::Ziggurat>);

// Few enough that the check on first use overflows the list, and so covers its growth.
constexpr std::uint64_t kFirstCapacity = 256;

// CUDA allows 2^31 - 1 blocks, which is more values than any device can hold.
unsigned blocks_for(std::uint64_t count, unsigned per_block) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

}  // namespace

Launcher::Launcher(Device& device)
    : device_(&device),
      ziggurat_(device.allocate(sizeof(random::Ziggurat))),
      count_(device.allocate(sizeof(unsigned long long))) {
  device.copy(nullptr, ziggurat_.get(), &random::Ziggurat::get(), sizeof(random::Ziggurat));
  reserve(kFirstCapacity);
}

void Launcher::reserve(std::uint64_t capacity) {
  draws_ = device_->allocate(capacity * sizeof(OpenDraw));
  capacity_ = capacity;
}

// After an overflow the same key is run again with a longer list. That gives the same draws, so an
// overflow costs time and changes nothing.
std::vector<OpenDraw> Launcher::draw(Stream stream, const random::KeyedPoints& points,
                                     const Sums& sums) {
  while (true) {
    const OpenList open{static_cast<OpenDraw*>(draws_.get()),
                        static_cast<unsigned long long*>(count_.get()), capacity_};
    unsigned long long count = 0;
    device_->copy(stream, open.count, &count, sizeof count);
    device_->draw(stream, blocks_for(sums.size, kValuesPerBlock), points,
                  static_cast<const random::Ziggurat*>(ziggurat_.get()), sums, open);
    device_->copy(stream, &count, open.count, sizeof count);
    if (count == 0) return {};
    if (count <= capacity_) {
      std::vector<OpenDraw> draws(count);
      device_->copy(stream, draws.data(), open.draws, std::span(draws).size_bytes());
      return draws;
    }
    reserve(2 * count);
  }
}

void Launcher::run(Stream stream, random::KeyedGaussian noise, const Sums& sums) {
  std::vector<OpenDraw> open = draw(stream, noise.points(), sums);
  if (open.empty()) return;
  // Threads list their draws in any order. Sorting makes the result a function of the bits alone.
  std::ranges::sort(open, {}, &OpenDraw::index);
  for (OpenDraw& each : open) each.point.value = noise.finish(each.point);
  device_->copy(stream, draws_.get(), open.data(), std::span(open).size_bytes());
  device_->patch(stream, blocks_for(open.size(), kThreads), sums,
                 static_cast<const OpenDraw*>(draws_.get()), open.size());
}

}  // namespace privet::cuda
