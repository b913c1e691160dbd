// A sweep's cases as text: for its report, and for WARPCHECK_REPLAY.
#pragma once

#include "library/sweep/cases.hpp"

namespace warpcheck::library {

// "n = 129, block 128, grid 2"
std::string case_text(const CaseSpace& space, const sweep_case& shown);

// The first few, and how many more.
std::string list_text(const CaseSpace& space, const std::vector<sweep_case>& cases);

std::string replay_command(const Choice& choice, const detail::source_place& place);

// The case that WARPCHECK_REPLAY names, if it names the sweep at this place.
std::optional<Choice> choice_to_replay(const detail::source_place& place);

}  // namespace warpcheck::library
