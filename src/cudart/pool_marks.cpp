// What <warpcheck/pool.hpp> calls, to tell the device how a program's own allocator divides an allocation.
#include "cudart/api/allocations.hpp"
#include "detect/host_faults.hpp"
#include "detect/target.hpp"

namespace warpcheck::cudart {
namespace {

struct Mark {
  uint64_t address;
  uint64_t size;
  const char* name;
};

// An allocator may hand out a piece again while kernels that use it are still queued, so those run first.
// That orders no streams, since on a GPU these calls do nothing.
machine::Allocation& pool_at(Call& call, const Mark& mark) {
  call.context().executor.drain(call.lock());
  machine::Allocation* pool = allocation_at(call, mark.address);
  if (pool == nullptr || !pool->region.contains(mark.address, mark.size)) {
    detect::report_bad_range(call.reporter(), call.stack(), call.memory(),
                             {call.name(), machine::Action::write, mark.address, mark.size});
    throw CallError{cudaSuccess, true};
  }
  pool->region.is_pool = true;
  return *pool;
}

void mark_allocated(Call& call, const Mark& mark) {
  machine::Allocation& pool = pool_at(call, mark);
  auto first = pool.pieces.upper_bound(mark.address);
  if (first != pool.pieces.begin() && std::prev(first)->second.contains(mark.address, 1)) --first;
  pool.pieces.erase(first, pool.pieces.lower_bound(mark.address + mark.size));
  machine::Piece piece{pool.region, mark.name != nullptr ? mark.name : "", false, call.stack()};
  piece.address = mark.address;
  piece.size = mark.size;
  pool.pieces[mark.address] = std::move(piece);
  if (auto& uninitialized = call.context().checker.uninitialized)
    uninitialized->on_reused(pool.region, mark.address - pool.region.address, mark.size);
}

void mark_freed(Call& call, const Mark& mark) {
  machine::Allocation& pool = pool_at(call, mark);
  const auto found = pool.pieces.find(mark.address);
  if (found != pool.pieces.end() && !found->second.is_freed) {
    found->second.is_freed = true;
    found->second.freed_at = call.stack();
    return;
  }
  call.reporter().note_host(call.stack(), report::Kind::invalid_free, 0, [&](report::Finding& finding) {
    finding.message = found != pool.pieces.end() ? "a piece of a pool is freed twice"
                                                 : "a pool is given back a pointer that it did not hand out";
    if (found != pool.pieces.end())
      finding.related.push_back({"freed", call.reporter().stack_of(found->second.freed_at)});
  });
}

template <void (*Body)(Call&, const Mark&)>
void run(const char* name, Mark mark) {
  const cudaError_t last_error = this_thread().last_error;
  const auto body = [](Call& call, void* own) {
    Body(call, *static_cast<Mark*>(own));
    return cudaSuccess;
  };
  if (mark.address != 0 && mark.size != 0) Call::run(name, false, body, &mark);
  this_thread().last_error = last_error;
}

}  // namespace
}  // namespace warpcheck::cudart

extern "C" [[gnu::visibility("default")]] void warpcheck_mark_allocated(const void* pointer, size_t size,
                                                                        const char* name) {
  using namespace warpcheck::cudart;
  run<mark_allocated>("mark_allocated", {address_of(pointer), size, name});
}

extern "C" [[gnu::visibility("default")]] void warpcheck_mark_freed(const void* pointer) {
  using namespace warpcheck::cudart;
  run<mark_freed>("mark_freed", {address_of(pointer), 1, nullptr});
}
