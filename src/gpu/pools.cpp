#include "gpu/pools.hpp"

#include "gpu/process.hpp"
#include "loader/host_stack.hpp"
#include "loader/script_frames.hpp"

namespace warpcheck::gpu {
namespace {

// A framework allocates for every operator, and unwinding its own deep stack would cost more than the
// operator.
std::vector<void*> stack_of_mark() {
  return loader::interpreter.frames != nullptr ? loader::interpreter.frames() : loader::capture_stack();
}

}  // namespace

void mark_allocated(Divider divider, const void* pointer, size_t size, const char* name) {
  Block piece{.start = reinterpret_cast<uint64_t>(pointer),
              .size = size,
              .name = name != nullptr ? name : "",
              .made_at = stack_of_mark()};
  const Process::Lock lock = Process::instance().lock();
  Process::instance().memory.add_piece(std::move(piece), divider == Divider::program);
}

void mark_freed(const void* pointer) {
  std::vector<void*> stack = stack_of_mark();
  const Process::Lock lock = Process::instance().lock();
  Process::instance().memory.free_piece(reinterpret_cast<uint64_t>(pointer), std::move(stack));
}

}  // namespace warpcheck::gpu
