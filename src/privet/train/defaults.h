// The settings that the user left out. Every try costs budget, so they must be good at once, and
// they may follow from public values alone: the size, the budget and the network.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "privet/accounting/allowance.h"
#include "privet/nn/network.h"
#include "privet/train/recipe.h"
#include "privet/train/request.h"

namespace privet::train {

// Whether the rate, the steps and the noise can be settled only once the size is known.
bool sampling_needs_size(const Tuning& tuning);
bool clip_needs_size(const Tuning& tuning);

// Where the tuning has no noise multiplier, it is the least that fits the allowance. The size may
// be absent unless `sampling_needs_size`. No size makes it fail, since a size may be noisy: a batch
// is cut to the size, and the steps to kMaxSteps.
Sampling choose_sampling(const Tuning& tuning, const nn::Network& network,
                         std::optional<std::int64_t> size, Neighbours neighbours,
                         const accounting::Allowance& allowance);

// The same for a tuning that gives a rate, or a batch, and a length, and so needs no network.
Sampling choose_sampling(const Tuning& tuning, std::int64_t size, Neighbours neighbours,
                         const accounting::Allowance& allowance);

// A run without noise clips only if the tuning has a noise multiplier, which is then 0.
Recipe choose_recipe(const Tuning& tuning, const nn::Network& network, const Sampling& sampling,
                     std::int64_t size, std::size_t max_rows);

// Throws InputError for a tuning that `choose_sampling` would have to cut at this public size.
void require_feasible(const Tuning& tuning, std::optional<std::int64_t> size);

// Throws InputError if `choose_sampling` would, for a caller that must know before it has a size.
void require_some_noise_fits(const accounting::Allowance& allowance);

}  // namespace privet::train
