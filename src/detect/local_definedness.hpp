// Which bytes of a frame's local memory are defined, and which of its objects are so in every lane.
#pragma once

#include "detect/definedness.hpp"
#include "machine/frame.hpp"
#include "machine/region.hpp"

namespace warpcheck::detect {

class LocalDefinedness {
 public:
  void reset(const machine::Code& code) {
    bytes.reset(uint64_t{code.local_size} * machine::kWarpSize);
    if (prefixes_.size() < code.local_objects.size()) prefixes_.resize(code.local_objects.size());
    note_spoiled();
  }

  // Call this for a store of anything undefined.
  void note_spoiled() { ++spoilings_; }

  bool is_all_defined(const machine::Region& object) const {
    const Prefix& prefix = prefixes_[index_of(object)];
    return prefix.spoilings == spoilings_ && prefix.lanes == machine::kWarpSize;
  }

  // Each read looks a little further, so an object that is seldom read costs little.
  void extend_prefix(const machine::Region& object) {
    constexpr uint64_t kBytesAtOnce = 256;
    Prefix& prefix = prefixes_[index_of(object)];
    if (prefix.spoilings != spoilings_) prefix = {spoilings_};
    const uint64_t start = object.position + uint64_t{object.lane_stride} * prefix.lanes;
    const uint64_t end = std::min(prefix.size + kBytesAtOnce, object.size);
    prefix.size = bytes.first_undefined(start + prefix.size, start + end) - start;
    if (prefix.size >= object.size) prefix = {spoilings_, prefix.lanes + 1};
  }

  Definedness<false> bytes;

 private:
  // An object is known to be defined in its first lanes, and for some bytes in the next.
  struct Prefix {
    uint64_t spoilings = 0;
    int lanes = 0;
    uint64_t size = 0;
  };

  static uint32_t index_of(const machine::Region& object) {
    return machine::LocalAddress::of(object.address).object;
  }

  uint64_t spoilings_ = 0;
  std::vector<Prefix> prefixes_;  // By object.
};

}  // namespace warpcheck::detect
