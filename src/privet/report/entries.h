// What each entry of a record released: its tables, its model or its scores.
#pragma once

#include "privet/base/json.h"
#include "privet/report/markup.h"

namespace privet::report {

Markup entry_article(const Json& entry);

}  // namespace privet::report
