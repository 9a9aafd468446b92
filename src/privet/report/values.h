// The rows of a release on a page: a table, with its chart in it or above it.
#pragma once

#include "privet/base/json.h"
#include "privet/report/markup.h"

namespace privet::report {

Markup values_table(const Json& release);

}  // namespace privet::report
