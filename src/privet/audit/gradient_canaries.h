// The white-box attack: canaries that are gradients, sought in every step's noisy gradient.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "privet/random/bit_source.h"
#include "privet/train/trainer.h"

namespace privet::audit {

// Each canary has a parameter to itself, and a norm far above the clip, so that a missing clip
// shows. By its coin it is present or absent; under replace-one, it points one way or the other.
class GradientCanaries {
 public:
  // No more canaries than parameters. The recipe is the one that is claimed.
  GradientCanaries(std::size_t count, std::size_t parameters, const train::Recipe& recipe,
                   random::BitSource& bits);

  const std::vector<bool>& members() const { return members_; }

  train::Probe probe();  // For the trainer, which this object must outlive.

  // One scoring for each way that the noise could be wrong. They never look at `members`.
  //  0. The likelihood ratio, which is the best test if the noise is as claimed.
  //  1. Change from step to step, which a draw that is used again does not hide.
  //  2. The excess over a parameter one block away, which a draw that blocks share does not hide.
  std::vector<std::vector<double>> scorings() const;

 private:
  void observe(std::size_t offset, std::span<const float> gradient);
  void add_evidence(std::size_t first, std::span<const float> values, float side);

  train::Recipe recipe_;
  bool replaces_;
  double clip_norm_;
  double precision_;
  std::vector<std::uint32_t> parameters_;  // Of each canary, ascending.
  std::vector<bool> members_;
  // Sums over steps, of a parameter's noisy sum in clip norms: the first for every parameter, and
  // the rest for those of the canaries.
  std::vector<double> sums_;
  std::vector<double> squares_;
  std::vector<double> cubes_;
  std::vector<double> evidence_;
};

}  // namespace privet::audit
