// Which launches the user's filters choose.
#pragma once

#include "report/settings.hpp"

namespace warpcheck::report {

bool passes_patterns(const Selection& selection, std::string_view symbol);

// For a kernel that passes them. The counts are of such launches in all, and of this kernel's that were
// chosen.
bool takes_next(const Selection& selection, uint64_t& all, uint64_t& own);

}  // namespace warpcheck::report
