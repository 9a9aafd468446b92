// Building JSON objects that are large or many. An object that outgrows its room copies all that
// it holds, at every depth, and so do `update` and a list of pairs in braces.
#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>

#include "privet/base/decimal.h"
#include "privet/base/json.h"

namespace privet {

inline Json object_with_room(std::size_t members) {
  Json::object_t object;
  object.reserve(members);
  return object;
}

inline void add_budget(Json& object, const Budget& budget) {
  object["epsilon"] = json_number(budget.epsilon);
  object["delta"] = json_number(budget.delta);
}

}  // namespace privet
