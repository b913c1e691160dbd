// What the command and the programs that test devices for it agree on.
#pragma once

#include <array>
#include <string_view>

#include "selftest/launch.h"

namespace warpcheck::selftest {

inline constexpr std::array<std::string_view, kCategoryCount> kCategoryNames{"build",
                                                                             "launch",
                                                                             "work-dimension",
                                                                             "global-size",
                                                                             "work-offset",
                                                                             "local-size",
                                                                             "enqueued-local-size",
                                                                             "number-of-groups",
                                                                             "global-id",
                                                                             "local-id",
                                                                             "group-id",
                                                                             "global-barrier",
                                                                             "local-barrier",
                                                                             "global-atomics",
                                                                             "local-atomics",
                                                                             "picked-group-size"};

// Such a program takes `SECONDS FILE`, and writes its devices' names there, a line each. Or it takes
// `SECONDS DEVICE STRICT FAULTS`, all numbers, and prints that device's table. SIGALRM ends it after the
// time.
inline constexpr int kFailedStatus = 1;
inline constexpr int kNoDeviceStatus = 77;  // With this status or a failure, the file has the reason.

}  // namespace warpcheck::selftest
