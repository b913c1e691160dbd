// For Exemption::discarded_replica: the threads that load an element only because its owner does.
#pragma once

#include "detect/race/places.hpp"
#include "ptx/analysis/value_users.hpp"

namespace warpcheck::detect {

// Every method may be called from any thread.
class Replicas {
 public:
  // Whether a thread of the block can do nothing with what it loads at this place.
  bool is_discarded(const AccessPlace& place, uint32_t reader);

 private:
  std::mutex mutex_;
  std::unordered_map<const AccessPlace*, ptx::ValueUsers> users_;
};

}  // namespace warpcheck::detect
