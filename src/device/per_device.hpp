#pragma once

#include <array>

#include "report/settings.hpp"

namespace warpcheck::device {

template <class T>
using PerDevice = std::array<T, report::kMostDevices>;

inline constexpr int kNoContext = -1;

// In a set of devices.
constexpr uint64_t bit_of_device(int device) { return uint64_t{1} << device; }
inline constexpr uint64_t kAnyDevice = ~uint64_t{0};

}  // namespace warpcheck::device
