// The loop of DP-SGD, one step at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "privet/base/threads.h"
#include "privet/ledger/receipt.h"
#include "privet/mechanisms/dp_sgd.h"
#include "privet/nn/optimizer.h"
#include "privet/nn/workspace.h"
#include "privet/train/examples.h"
#include "privet/train/recipe.h"
#include "privet/train/workload.h"

namespace privet::train {

// A unit whose gradient is always `value` at one parameter, and zero at all others.
struct GradientCanary {
  std::size_t parameter;
  double value;
};

// What an audit may add and see. The guarantee is then for the canaries, which are sampled and
// clipped like any unit. The noisy gradients are what the accountant takes to be public.
struct Probe {
  std::vector<GradientCanary> canaries;
  // Called from any thread with each block of each step's noisy mean gradient.
  std::function<void(std::size_t offset, std::span<const float> gradient)> observe;
};

// What a run needs to carry on. It holds no randomness.
struct TrainerState {
  nn::Tensors optimizer;
  std::int64_t steps_taken = 0;
  std::int64_t steps_averaged = 0;
};

// The network and the examples must outlive it.
class Trainer {
 public:
  // The receipt is for the recipe's event. If it counts fewer steps than the recipe, they are the
  // last ones of the schedule. `bits` draws the initial weights. No unit may have more rows than
  // the recipe's `max_rows`: see Examples::cap.
  Trainer(const nn::Network& network, const Examples& examples, const Recipe& recipe,
          ledger::Receipt receipt, random::BitSource bits, const Resources& resources = {},
          Probe probe = {});

  std::int64_t steps_left() const { return mechanism_.steps_left(); }
  void step();

  // The model so far: the average of the weights once that has begun.
  std::span<const float> parameters() const;

  TrainerState state() const;
  void restore(const TrainerState& state);

 private:
  struct alignas(64) Worker {
    nn::Microbatch microbatch;
    nn::Workspace workspace;
  };

  void sum_microbatch(int worker, std::span<const std::uint32_t> units);
  nn::Step next_update();

  const Examples* examples_;
  Recipe recipe_;
  Probe probe_;
  Workload workload_;
  ThreadPool pool_;
  mechanisms::DpSgd mechanism_;
  nn::Optimizer optimizer_;
  std::vector<Worker> workers_;
  std::int64_t steps_taken_ = 0;
  std::int64_t steps_averaged_ = 0;
};

}  // namespace privet::train
