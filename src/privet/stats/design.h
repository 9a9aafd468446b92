// The mechanisms of a request's last stage, once its caps and bounds are known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "privet/mechanisms/encoding.h"
#include "privet/stats/calibration.h"
#include "privet/stats/view.h"

namespace privet::stats {

// A release and the rows that it is about.
struct Subject {
  Release release;
  View view;
  std::optional<data::Bounds> bounds;
  std::optional<std::int64_t> categories;  // Of the column whose distinct values are counted.
  std::optional<std::int64_t> complete_size;
};

struct DistinctCount {
  mechanisms::Sensitivity sensitivity;
};

struct Quantiles {
  enum Method : std::uint8_t {
    kMidpoint,  // One quantile: the two ends of its interval are drawn, and it lies halfway.
    kJoint,     // A few: the values are drawn together, and then the ends.
    kTree,      // Many.
    kExact,
  };
  Method method;
  mechanisms::QuantileGrid grid;
  double end_shift = 0;
};

struct Measurement {
  Subject subject;
  mechanisms::Influence influence;
  std::variant<mechanisms::Encoding, DistinctCount, Quantiles> method;
  std::optional<std::size_t> event = {};  // Its first. Nothing if the declarations give the answer.
  std::optional<std::size_t> selection = {};

  // Nothing for quantiles that are chosen, not counted.
  std::optional<mechanisms::Sensitivity> sensitivity() const;
};

// Releases that share a filter and unknown keys share one choice of groups.
struct Selection {
  enum Method : std::uint8_t { kVotes, kWeights, kCounts };
  Method method;
  View view;
  mechanisms::Influence influence;
  mechanisms::Sensitivity sensitivity = {};  // Of the counts, for kCounts.
  std::size_t event = 0;                     // Unless it votes, the next one is its failure.

  // The most of one unit's rows that can lie in one group.
  std::int64_t per_group() const { return view.caps.distinct ? 1 : influence.rows; }
};

struct Design {
  std::vector<Measurement> measurements;  // One for each release.
  std::vector<Selection> selections;
  std::vector<Demand> demands;
  accounting::Events events;  // One for each demand, once they are calibrated.

  // `is_exact` is for an infinite epsilon.
  Design(std::span<const Subject> subjects, const Layout& layout, Neighbours neighbours,
         bool is_exact);

  // Those of the measurements, and then those of the selections.
  std::vector<Question> questions() const;

  // Whether its grid is within its share of the points that all quantiles may have together.
  bool has_few_points(const Measurement& quantiles) const;

  const accounting::Event& event(std::size_t index) const { return events[index].event; }
};

}  // namespace privet::stats
