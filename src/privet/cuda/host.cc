#include <cstring>
#include <new>

#include "privet/cuda/device.h"

namespace privet::cuda {

std::shared_ptr<void> Host::allocate(std::size_t bytes) {
  return {operator new(bytes), [](void* memory) { operator delete(memory); }};
}

void Host::copy(Stream, void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void Host::draw(Stream, unsigned blocks, const random::KeyedPoints& points,
                const random::Ziggurat* ziggurat, const Sums& sums, const OpenList& open) {
  for (unsigned block = 0; block < blocks; ++block) {
    for (unsigned thread = 0; thread < kThreads; ++thread) {
      draw_thread(points, *ziggurat, sums, open, block, thread);
    }
  }
}

void Host::patch(Stream, unsigned blocks, const Sums& sums, const OpenDraw* draws,
                 std::uint64_t count) {
  for (unsigned block = 0; block < blocks; ++block) {
    for (unsigned thread = 0; thread < kThreads; ++thread) {
      patch_thread(sums, draws, count, block, thread);
    }
  }
}

}  // namespace privet::cuda
