// Stands in for a framework's pool. Each block is an allocation of its own, so that an overrun is found. But
// it keeps a pool's rule: freeing waits for nothing, and the next allocation on the block's stream may have
// the same memory. So work on other streams must come before that, unless the pool has been told of it.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

class CachingAllocator {
 public:
  struct Usage {
    uint64_t current = 0;
    uint64_t peak = 0;
  };

  // Null if the size is 0, or the device has no room. These all work after a kernel has failed.
  void* allocate(Call& call, uint64_t size, int device, StreamHandle stream);
  void free(Call& call, const void* pointer);
  // The block will not be reused until that stream has done with it.
  void note_user(const void* pointer, StreamHandle stream);
  // Ends the life of each freed block that no work can still be using.
  void release_unused(Call& call);

  Usage& usage_of(int device) { return usage_.at(device); }

 private:
  struct Block {
    uint64_t address = 0;
    uint64_t size = 0;
    StreamHandle handle;
    std::shared_ptr<Stream> stream;
    bool is_in_graph = false;  // It was allocated during a capture, and so lasts for good.
    bool has_other_users = false;
    machine::CallStack freed_at;
  };

  std::unordered_map<uint64_t, Block> live_;
  std::vector<Block> freed_;  // Their allocations are still live.
  PerDevice<Usage> usage_{};
};

}  // namespace warpcheck::device
