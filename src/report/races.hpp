// All races on one object are one finding, which is told by the pair of threads that lie furthest apart. Only
// a remedy for that pair mends them all.
#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

enum class RaceWidth : uint8_t { none, lanes, warps, blocks };

RaceWidth width_of(const Finding& finding);
void set_width(Finding& finding, RaceWidth width);

// Makes the finding a repeat of the one with this identity, though it names other lines.
void mark_as_widening(Finding& finding, std::string identity);
// Null unless it has that mark.
const std::string* identity_widened_by(const Finding& finding);
void remove_widening_mark(Finding& finding);

}  // namespace warpcheck::report
