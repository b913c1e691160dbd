// What <warpcheck/pool.hpp> calls, to tell the device how a program's own allocator divides an allocation.
#include "device/memory/allocations.hpp"
#include "device/memory/pieces.hpp"

extern "C" [[gnu::visibility("default")]] void warpcheck_mark_allocated(const void* pointer, size_t size,
                                                                        const char* name) {
  using namespace warpcheck::device;
  if (pointer == nullptr || size == 0) return;
  Call::run({.name = "mark_allocated", .works_in_callback = true}, [&](Call& call) {
    mark_piece_allocated(call, address_of(pointer), size, name != nullptr ? name : "");
  });
}

extern "C" [[gnu::visibility("default")]] void warpcheck_mark_freed(const void* pointer) {
  using namespace warpcheck::device;
  if (pointer == nullptr) return;
  Call::run({.name = "mark_freed", .works_in_callback = true},
            [&](Call& call) { mark_piece_freed(call, address_of(pointer)); });
}
