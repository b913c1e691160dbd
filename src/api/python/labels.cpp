// The part of the C interface through which an adapter labels launches.
#include "device/labels.hpp"

#include "loader/refusal.hpp"

// For this thread's launches, until it is called with null.
extern "C" [[gnu::visibility("default")]] void warpcheck_label_launches(const char* json) try {
  using namespace warpcheck;
  device::label_launches(json != nullptr ? std::make_shared<report::LaunchLabels>(report::parse_labels(json))
                                         : nullptr);
} catch (const std::exception& error) {
  warpcheck::loader::refuse(std::string("a launch's labels cannot be read: ") + error.what());
}
