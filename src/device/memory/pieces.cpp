#include "device/memory/pieces.hpp"

#include "detect/host_faults.hpp"
#include "device/memory/allocations.hpp"

namespace warpcheck::device {
namespace {

// An allocator may hand out a piece again while kernels that use it are still queued, so those run first.
// That orders no streams, since on a GPU these calls do nothing.
machine::Allocation& divided_allocation_at(Call& call, uint64_t address, uint64_t size) {
  call.platform().executor.drain(call.lock());
  machine::Allocation* pool = allocation_at(call, address);
  if (pool == nullptr || pool->is_freed || !pool->region.contains(address, size)) {
    detect::report_bad_range(call.reporter(), call.stack(), call.memory(),
                             {call.name(), machine::Action::write, address, size});
    throw CallError{Error::invalid_value, true};
  }
  pool->region.is_pool = true;
  return *pool;
}

}  // namespace

void mark_piece_allocated(Call& call, uint64_t address, uint64_t size, std::string name) {
  machine::Allocation& pool = divided_allocation_at(call, address, size);
  auto first = pool.pieces.upper_bound(address);
  if (first != pool.pieces.begin() && std::prev(first)->second.contains(address, 1)) --first;
  pool.pieces.erase(first, pool.pieces.lower_bound(address + size));
  machine::Piece piece{pool.region, std::move(name), false, call.stack()};
  piece.address = address;
  piece.size = size;
  pool.pieces[address] = std::move(piece);
  if (auto& uninitialized = call.platform().checker.uninitialized)
    uninitialized->on_reused(pool.region, address - pool.region.address, size);
}

void mark_piece_freed(Call& call, uint64_t address) {
  machine::Allocation& pool = divided_allocation_at(call, address, 1);
  const auto found = pool.pieces.find(address);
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

}  // namespace warpcheck::device
