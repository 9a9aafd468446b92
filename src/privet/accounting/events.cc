#include "privet/accounting/events.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "privet/base/json_objects.h"

namespace privet::accounting {
namespace {

constexpr std::size_t kMaxEvents = 100'000;

// A number where its digits spell the fraction exactly, and otherwise the text "1/3".
Json exact_json(const Rational& value) {
  Json number = json_number(to_double(value));
  return parse_rational(number.dump()) == value ? number : Json(value.get_str());
}

struct Writer {
  Json& object;

  void operator()(const Laplace& event) const { write("laplace", event.epsilon); }
  void operator()(const DiscreteLaplace& event) const {
    write("discrete_laplace", event.epsilon);
    object["sensitivity"] = event.sensitivity;
  }
  void operator()(const Gaussian& event) const {
    object["mechanism"] = "gaussian";
    object["noise_multiplier"] = event.noise_multiplier.value();
  }
  void operator()(const SampledGaussian& event) const {
    object["mechanism"] = "sampled_gaussian";
    object["sample_rate"] = event.sample_rate.value();
    object["noise_multiplier"] = event.noise_multiplier.value();
    object["neighbours"] = to_text(event.neighbours);
  }
  void operator()(const Exponential& event) const { write("exponential", event.epsilon); }
  void operator()(const Generic& event) const {
    write("generic", event.epsilon);
    object["delta"] = exact_json(event.delta);
  }
  void operator()(const NonPrivate& /*event*/) const { object["mechanism"] = "non_private"; }

  void write(const char* mechanism, const Rational& epsilon) const {
    object["mechanism"] = mechanism;
    object["epsilon"] = exact_json(epsilon);
  }
};

// The keys of one event. It remembers which were asked for, so that a misspelt one is refused.
class Fields {
 public:
  explicit Fields(const Json& object) : object_(object) {
    if (!object.is_object()) throw InputError("it must be an object with the key \"mechanism\"");
  }

  std::string text(std::string_view key, const char* fallback = nullptr) {
    known_.push_back(key);
    const auto found = object_.find(key);
    if (found == object_.end()) {
      if (fallback == nullptr) throw InputError("\"{}\" is missing", key);
      return fallback;
    }
    return found->is_string() ? found->get<std::string>() : found->dump();
  }

  Rational fraction(std::string_view key, const char* fallback = nullptr) {
    const std::optional<Rational> value = parse_rational(text(key, fallback));
    if (!value) throw InputError(R"("{}" must be a number, or a fraction such as "1/3")", key);
    return *value;
  }

  std::int64_t whole(std::string_view key) {
    const Rational value = fraction(key, "1");
    if (value.get_den() != 1 || !value.get_num().fits_slong_p()) {
      throw InputError("\"{}\" must be a whole number below 2^63", key);
    }
    return value.get_num().get_si();
  }

  NoiseMultiplier noise() { return NoiseMultiplier(to_double(fraction("noise_multiplier"))); }

  void refuse_others() const {
    for (const auto& item : object_.items()) {
      if (std::ranges::find(known_, item.key()) != known_.end()) continue;
      throw InputError("{} is not a key of this mechanism, which takes {}", json_text(item.key()),
                       json_text(known_));
    }
  }

 private:
  const Json& object_;
  std::vector<std::string_view> known_;  // Literals.
};

Event read_event(Fields& fields) {
  const std::string mechanism = fields.text("mechanism");
  if (mechanism == "laplace") return Laplace{fields.fraction("epsilon")};
  if (mechanism == "discrete_laplace") {
    const std::int64_t sensitivity = fields.whole("sensitivity");
    return DiscreteLaplace{fields.fraction("epsilon"), sensitivity};
  }
  if (mechanism == "gaussian") return Gaussian{fields.noise()};
  if (mechanism == "sampled_gaussian") {
    return SampledGaussian{SampleRate(to_double(fields.fraction("sample_rate"))), fields.noise(),
                           parse_neighbours(fields.text("neighbours", "add-remove"))};
  }
  if (mechanism == "exponential") return Exponential{fields.fraction("epsilon")};
  if (mechanism == "generic") {
    const Rational delta = fields.fraction("delta", "0");
    return Generic{fields.fraction("epsilon"), delta};
  }
  if (mechanism == "non_private") return NonPrivate{};
  throw InputError(
      "\"mechanism\" must be laplace, discrete_laplace, gaussian, sampled_gaussian, exponential, "
      "generic or non_private, not {}",
      json_text(mechanism));
}

}  // namespace

void require_valid(const Repeated& repeated) {
  if (repeated.count < 0 || repeated.count > kMaxCount) {
    throw InputError("a count must be from 0 to {}, not {}", kMaxCount, repeated.count);
  }
  std::visit(
      [](const auto& event) {
        if constexpr (requires { event.epsilon; }) {
          if (event.epsilon < 0 || to_double(event.epsilon) > 1e100) {
            throw InputError("an epsilon must be from 0 to 1e100");
          }
        }
        if constexpr (requires { event.delta; }) {
          if (event.delta < 0 || event.delta > 1) throw InputError("a delta must be from 0 to 1");
        }
        if constexpr (requires { event.sensitivity; }) {
          if (event.sensitivity < 1) throw InputError("a sensitivity must be 1 or more");
        }
      },
      repeated.event);
}

Json to_json(const Events& events) {
  Json list = Json::array();
  for (const auto& [event, count] : events) {
    std::visit(Writer{list.emplace_back(object_with_room(5))}, event);
    list.back()["count"] = count;
  }
  return list;
}

Events events_from_json(const Json& json) {
  if (!json.is_array()) {
    throw InputError(R"(events must be a list such as [{{"mechanism": "laplace", "epsilon": 1}}])");
  }
  if (json.size() > kMaxEvents) {
    throw InputError("there are more than {} events: join equal ones with \"count\"", kMaxEvents);
  }
  Events events;
  for (const Json& object : json) {
    try {
      Fields fields(object);
      const std::int64_t count = fields.whole("count");
      Repeated repeated{read_event(fields), count};
      fields.refuse_others();
      require_valid(repeated);
      events.push_back(std::move(repeated));
    } catch (const InputError& error) {
      throw InputError("event {}: {}", events.size() + 1, error.what());
    }
  }
  return events;
}

}  // namespace privet::accounting
