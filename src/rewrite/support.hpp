// The device functions that a twin's checks call, and the calls to them.
#pragma once

#include "rewrite/text.hpp"
#include "rewrite/twin.hpp"

namespace warpcheck::rewrite {

inline constexpr uint32_t kMostPlacesInStretch = 20;

// A routine's scratch is local memory. It has a word for each place of a stretch, the state of a report, and
// then a bit for each of the routine's slots, which is set once the thread has reported that fault.
constexpr size_t scratch_size(size_t slots) { return 8 * kMostPlacesInStretch + 48 + (slots + 31) / 32 * 4; }

struct StretchReport {
  std::string pending;
  uint32_t first_place = 0;
  std::string faults;
};
void write_report(Text& text, const StretchReport& report);

struct LookUp {
  std::string address;  // A generic one.
  std::string needed;
  std::string root;  // 0 if there is none.
};
// Gives the two registers bounds that hold the access, or zeros if it is bad.
void write_look_up(Text& text, const LookUp& look_up, const std::string& start, const std::string& end);

// Their definitions, once all checks have been written.
std::string support_functions(const KernelCode& code, const Twin& twin, int arch);

}  // namespace warpcheck::rewrite
