// Which entry of the ledger a request repeats or resumes.
#pragma once

#include <optional>

#include "privet/ledger/ledger.h"

namespace privet::curator {

// That of its name. With none, only a resume has one: the last of the same details, and an
// unfinished one before any other. The caller must check that a named entry is the same request.
inline std::optional<ledger::Entry> earlier_entry(const ledger::Ledger& ledger,
                                                  const ledger::Request& request, bool resume) {
  if (request.name) return ledger.by_name(*request.name);
  return resume ? ledger.by_details(request.details) : std::nullopt;
}

}  // namespace privet::curator
