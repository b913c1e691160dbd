// How far an element may be from its reference.
#pragma once

#include <cstdint>

namespace warpcheck {

// An element matches if it is equal, or `|actual - expected| <= absolute + relative * |expected|`, or it is
// at most `ulps` values away. So by default it must be equal. -0 equals +0, an infinity matches only itself,
// and a NaN matches nothing.
struct tolerance {
  double absolute = 0;
  double relative = 0;
  std::uint64_t ulps = 0;
  bool nans_match = false;  // Each other, whatever their sign and payload.
};

constexpr tolerance absolute(double error) { return {error, 0, 0, false}; }
constexpr tolerance relative(double error) { return {0, error, 0, false}; }
constexpr tolerance ulps(std::uint64_t count) { return {0, 0, count, false}; }
constexpr tolerance matching_nans() { return {0, 0, 0, true}; }

// `wc::relative(1e-5) + wc::absolute(1e-8)`
constexpr tolerance operator+(const tolerance& a, const tolerance& b) {
  return {a.absolute + b.absolute, a.relative + b.relative, a.ulps + b.ulps, a.nans_match || b.nans_match};
}

}  // namespace warpcheck
