#include "privet/train/defaults.h"

#include <algorithm>
#include <cmath>

#include "privet/train/workload.h"

// T steps at rate q and noise multiplier s are about as private as one Gaussian with a ratio of
// signal to noise of mu = q sqrt(T) / s. With n units, a stride (learning rate x clip norm, over
// 1 - momentum) of h moves the weights at most a path h T, while the noise moves each weight by
// about h T / (mu n), its drift. So mu n, the signal, says how long a path can be afforded, and the
// largest stride that is stable says how many steps that takes.

namespace privet::train {
namespace {

constexpr double kReferenceSignal = 1e4;

// The constants were fitted on the cases of bench/training_accuracy.py.
struct Family {
  double drift;       // At kReferenceSignal.
  double drift_fall;  // The power of the signal by which it falls.
  double max_stride;
  double clip_scale;
  double momentum;
  double average;
  double exact_learning_rate;  // For Adam, without noise.

  double drift_at(double signal) const {
    return drift * std::pow(signal / kReferenceSignal, -drift_fall);
  }
};

constexpr double kLeastSteps = 100;
constexpr double kMostSteps = 2000;
// Accounting gets tighter with more noise and larger batches, but hardly so beyond this.
constexpr double kNoiseMultiplier = 3;
constexpr double kMostBatch = 8192;  // Data that could fill larger ones has signal to spare.
constexpr double kWorkLimit = 4e12;  // Multiply-adds in a run: about a minute on two cores.

// Where the noise is given, the budget is unknown, and where there is none it is no guide.
constexpr int kFixedNoiseBatches = 50;  // In an epoch.
constexpr int kFixedNoiseEpochs = 10;
constexpr double kExactBatch = 128;
constexpr double kExactEpochs = 10;
constexpr double kLeastExactSteps = 1000;

Family family_of(const nn::Network& network) {
  const nn::Architecture& architecture = network.architecture();
  const bool classifies = architecture.task == nn::Task::kClassification;
  // About the largest norm of a row. A change in the weights moves an output by this much more.
  const double reach = std::sqrt(
      static_cast<double>(architecture.inputs.dense.size() + architecture.inputs.indices + 1));
  if (architecture.hidden.empty()) {
    return classifies ? Family{2.5 / reach, 0, 9 / reach, 1, 0, 0.5, 0.1 / reach}
                      : Family{0.45 / reach, 0, 1.5 / (reach * reach), 0.8, 0, 0.5, 0.03 / reach};
  }
  if (std::ranges::count(architecture.hidden, nn::LayerType::kConvolution, &nn::LayerSpec::type)) {
    return {0.135, 0.2, classifies ? 4 : 0.4, 2.5, 0.9, 0.25, 0.003};
  }
  const double wide = std::min(1.0, 14 / reach);
  return classifies ? Family{0.14 * wide, 0.2, wide, 1, 0, 0.5, 0.003}
                    : Family{0.08 * wide, 0.2, 0.3 * wide, 0.8, 0, 0.5, 0.003};
}

NoiseMultiplier gaussian_noise(const accounting::Allowance& allowance) {
  return accounting::least_noise(
      [](NoiseMultiplier noise) { return accounting::Events{{accounting::Gaussian{noise}}}; },
      allowance);
}

double signal_to_noise(const accounting::Allowance& allowance, Neighbours neighbours) {
  const double sensitivity = neighbours == Neighbours::kReplaceOne ? 2 : 1;
  return 1 / (sensitivity * gaussian_noise(allowance).value());
}

bool has_fixed_noise(const Tuning& tuning) {
  return tuning.noise_multiplier && tuning.noise_multiplier->value() > 0;
}

bool has_length(const Tuning& tuning) { return tuning.steps || tuning.epochs; }

// The rate of a whole number of units.
Rational rate_of(double batch, std::int64_t size) {
  return Rational(std::clamp(std::round(batch), 1.0, static_cast<double>(size))) / size;
}

std::optional<Rational> asked_rate(const Tuning& tuning, std::optional<std::int64_t> size) {
  if (tuning.batch_size && size) return Rational(*tuning.batch_size / *size);
  return tuning.sample_rate;
}

struct Pace {
  Rational rate;
  BigInt steps;
};

// Completes what the tuning asks with a default rate, and default steps for a rate.
template <typename DefaultRate, typename DefaultSteps>
Pace pace_of(const Tuning& tuning, std::optional<std::int64_t> size, DefaultRate default_rate,
             DefaultSteps default_steps) {
  const auto asked = asked_rate(tuning, size);
  const Rational rate = asked ? std::min(*asked, Rational(1)) : default_rate();
  if (tuning.steps) return {rate, *tuning.steps};
  if (tuning.epochs) return {rate, round_up(*tuning.epochs / rate)};
  return {rate, BigInt(std::ceil(default_steps(to_double(rate))))};
}

Pace fixed_noise_pace(const Tuning& tuning, std::optional<std::int64_t> size) {
  return pace_of(
      tuning, size, [] { return Rational(Rational(1) / kFixedNoiseBatches); },
      [](double rate) { return kFixedNoiseEpochs / rate; });
}

Pace exact_pace(const Tuning& tuning, const nn::Network& network, std::int64_t size) {
  const auto units = static_cast<double>(size);
  const double epochs = std::min(kExactEpochs, kWorkLimit / (units * row_cost(network)));
  // Batches grow with large data, which keeps the steps few and the threads busy.
  return pace_of(
      tuning, size, [&] { return rate_of(std::max(kExactBatch, units / 2000), size); },
      [&](double rate) { return std::max(kLeastExactSteps, epochs / rate); });
}

Pace budgeted_pace(const Tuning& tuning, const nn::Network& network, std::int64_t size, double mu) {
  const Family family = family_of(network);
  const auto units = static_cast<double>(size);
  const double path = family.drift_at(mu * units) * mu * units;
  const double steps = tuning.steps ? static_cast<double>(*tuning.steps)
                                    : std::clamp(path / family.max_stride, kLeastSteps, kMostSteps);
  const auto default_rate = [&] {
    if (tuning.epochs) return rate_of(units * to_double(*tuning.epochs) / steps, size);
    const double efficient = units * kNoiseMultiplier * mu / std::sqrt(steps);
    return rate_of(std::min({efficient, kMostBatch, kWorkLimit / (steps * row_cost(network))}),
                   size);
  };
  return pace_of(tuning, size, default_rate, [&](double /*rate*/) { return steps; });
}

Sampling calibrated(const Pace& pace, const Tuning& tuning, Neighbours neighbours,
                    const accounting::Allowance& allowance) {
  Sampling sampling{SampleRate(to_double(pace.rate)),
                    std::min(pace.steps, BigInt(kMaxSteps)).get_si(),
                    tuning.noise_multiplier.value_or(NoiseMultiplier(0)), neighbours};
  if (allowance.budget.epsilon.is_infinite() || tuning.noise_multiplier) return sampling;
  const auto events_at = [&sampling](NoiseMultiplier noise) {
    return Sampling{sampling.sample_rate, sampling.steps, noise, sampling.neighbours}.events();
  };
  sampling.noise_multiplier = accounting::least_noise(events_at, allowance);
  return sampling;
}

// To three digits, which is all that a default is good for.
double tidy(double value) {
  return Decimal::rounded_down(Rational(value * (1 + 1e-9)), 3).nearest();
}

double signal_of(const Recipe& recipe) {
  return recipe.expected_batch_size() * std::sqrt(static_cast<double>(recipe.sampling.steps)) /
         recipe.sampling.noise_multiplier.value();
}

// A low clip gets the most direction out of the noise, but it mutes the rows that the model gets
// most wrong, such as those of a rare class, and so skews the probabilities. It rises with the
// signal that each parameter has.
ClipNorm default_clip_norm(const Family& family, const Recipe& recipe, std::size_t parameters) {
  const double each = signal_of(recipe) / std::sqrt(static_cast<double>(parameters));
  return ClipNorm(tidy(family.clip_scale * std::clamp(std::cbrt(each / 70), 1.0, 8.0)));
}

double default_learning_rate(const Family& family, const Recipe& recipe) {
  const nn::OptimizerSettings& optimizer = recipe.learning.optimizer;
  const double noise = recipe.sampling.noise_multiplier.value();
  const auto steps = static_cast<double>(recipe.sampling.steps);
  if (noise == 0 && optimizer.method == nn::Method::kAdam) return tidy(family.exact_learning_rate);
  double stride = family.max_stride / 4;  // Without noise, small batches are what limits it.
  if (noise > 0) {
    const double signal = signal_of(recipe);
    const double drift = family.drift_at(signal);
    // Adam scales the noise of each step to 1.
    if (optimizer.method == nn::Method::kAdam) return tidy(drift / std::sqrt(steps));
    stride = std::min(drift * signal / steps, family.max_stride);
  }
  const double clip = recipe.max_grad_norm ? recipe.max_grad_norm->value() : 10;
  return tidy(stride * (1 - optimizer.momentum) / clip);
}

}  // namespace

bool sampling_needs_size(const Tuning& tuning) {
  if (has_fixed_noise(tuning)) return tuning.batch_size.has_value();
  return !tuning.sample_rate || !has_length(tuning);
}

// Who sets the noise or the learning rate by hand expects the usual clip norm, 1.
bool clip_needs_size(const Tuning& tuning) {
  return !tuning.max_grad_norm && !tuning.noise_multiplier && !tuning.learning_rate;
}

Sampling choose_sampling(const Tuning& tuning, const nn::Network& network,
                         std::optional<std::int64_t> size, Neighbours neighbours,
                         const accounting::Allowance& allowance) {
  const bool exact = allowance.budget.epsilon.is_infinite();
  const Pace pace =
      has_fixed_noise(tuning) || !sampling_needs_size(tuning) ? fixed_noise_pace(tuning, size)
      : exact
          ? exact_pace(tuning, network, size.value())
          : budgeted_pace(tuning, network, size.value(), signal_to_noise(allowance, neighbours));
  return calibrated(pace, tuning, neighbours, allowance);
}

Sampling choose_sampling(const Tuning& tuning, std::int64_t size, Neighbours neighbours,
                         const accounting::Allowance& allowance) {
  return calibrated(fixed_noise_pace(tuning, size), tuning, neighbours, allowance);
}

Recipe choose_recipe(const Tuning& tuning, const nn::Network& network, const Sampling& sampling,
                     std::int64_t size, std::size_t max_rows) {
  const Family family = family_of(network);
  const bool noisy = sampling.noise_multiplier.value() > 0;
  Recipe recipe{sampling, size, {}, max_rows, {}};
  if (noisy && clip_needs_size(tuning)) {
    recipe.max_grad_norm = default_clip_norm(family, recipe, network.parameter_count());
  } else if (noisy || tuning.noise_multiplier) {
    recipe.max_grad_norm = tuning.max_grad_norm.value_or(ClipNorm(1));
  }
  Learning& learning = recipe.learning;
  const bool clips = recipe.max_grad_norm.has_value();
  const nn::Method method = tuning.optimizer.value_or(clips ? nn::Method::kSgd : nn::Method::kAdam);
  // A learning rate that the user gives means what it does in other libraries: plain SGD.
  const double momentum = method == nn::Method::kAdam ? 0.9
                          : tuning.learning_rate      ? 0
                                                      : family.momentum;
  learning.optimizer = {method, tuning.momentum.value_or(momentum)};
  learning.schedule = tuning.schedule.value_or(clips ? Schedule::kConstant : Schedule::kLinear);
  learning.average = tuning.average.value_or(noisy ? family.average : 0);
  learning.learning_rate = tuning.learning_rate.value_or(default_learning_rate(family, recipe));
  return recipe;
}

void require_feasible(const Tuning& tuning, std::optional<std::int64_t> size) {
  const auto rate = asked_rate(tuning, size);
  if (rate && *rate > 1) {
    throw InputError("--batch-size must be at most the {} units that are trained on", *size);
  }
  if (rate && tuning.epochs && *tuning.epochs / *rate > kMaxSteps) {
    throw InputError("that is over {} steps; ask for fewer --epochs or larger batches", kMaxSteps);
  }
}

void require_some_noise_fits(const accounting::Allowance& allowance) {
  static_cast<void>(gaussian_noise(allowance));
}

}  // namespace privet::train
