// Where the kernel's threads run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "privet/cuda/threads.h"

namespace privet::cuda {

using Stream = void*;  // A cudaStream_t; null is the default stream.

// Work is queued behind what the stream already holds, and is complete when a call returns.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void copy(Stream stream, void* to, const void* from, std::size_t bytes) = 0;  // Any way.

  // draw_thread and patch_thread, for every thread of so many blocks.
  virtual void draw(Stream stream, unsigned blocks, const random::KeyedPoints& points,
                    const random::Ziggurat* ziggurat, const Sums& sums, const OpenList& open) = 0;
  virtual void patch(Stream stream, unsigned blocks, const Sums& sums, const OpenDraw* draws,
                     std::uint64_t count) = 0;
};

// Runs the threads one after another, on ordinary memory.
class Host : public Device {
 public:
  std::shared_ptr<void> allocate(std::size_t bytes) override;
  void copy(Stream stream, void* to, const void* from, std::size_t bytes) override;
  void draw(Stream stream, unsigned blocks, const random::KeyedPoints& points,
            const random::Ziggurat* ziggurat, const Sums& sums, const OpenList& open) override;
  void patch(Stream stream, unsigned blocks, const Sums& sums, const OpenDraw* draws,
             std::uint64_t count) override;
};

// Throws InputError if privet was built without the kernel, or CUDA has no such device.
std::unique_ptr<Device> open_gpu(int index);

}  // namespace privet::cuda
