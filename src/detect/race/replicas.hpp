// For Exemption::discarded_replica: the threads that load an element only because its owner does.
#pragma once

#include "detect/race/places.hpp"
#include "ptx/analysis/value_users.hpp"

namespace warpcheck::detect {

// Every method may be called from any thread.
class Replicas {
 public:
  // Whether what the reader loads at this place is the same to the kernel before the writer's store as after.
  // Both are threads of one block. `is_read_first` is the order in which the two were seen.
  bool is_discarded(const AccessPlace& place, uint32_t reader, uint32_t writer, bool is_read_first);

 private:
  std::mutex mutex_;
  std::unordered_map<const AccessPlace*, ptx::ValueUsers> users_;
};

}  // namespace warpcheck::detect
