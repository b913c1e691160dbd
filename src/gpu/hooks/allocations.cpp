// The calls that make and free memory.
#include "detect/host_faults.hpp"
#include "gpu/hooks/hook.hpp"
#include "gpu/process.hpp"
#include "gpu/replicas.hpp"
#include "loader/host_stack.hpp"

namespace warpcheck::gpu {
namespace {

using machine::MemoryKind;

// With a gap behind it, the end of one allocation is not the start of the next. The driver's rounding gives
// most allocations one. The others get one where that wastes little of its pages.
size_t padded(size_t size) {
  constexpr size_t kGap = 512;
  constexpr size_t kPage = 2 << 20;
  const bool is_cheap = size <= kPage / 32 || (size > kPage / 2 && size % kPage != 0);
  return size != 0 && size % kGap == 0 && is_cheap ? size + kGap : size;
}

void add(Block block) {
  block.made_at = loader::capture_stack();
  block.context = number_of_context();
  const Process::Lock lock = Process::instance().lock();
  if (block.size != 0) Process::instance().memory.add(std::move(block));
}

// It releases the lock. A block that another has covered went with its context, and its address is no longer
// ours.
void give_back(std::vector<BlockPtr> blocks, Process::Lock& lock) {
  std::erase_if(blocks, [](const BlockPtr& block) {
    return Process::instance().memory.allocation_at(block->start) != block;
  });
  lock.unlock();
  for (const BlockPtr& block : blocks) WARPCHECK_DRIVER(cuMemFree)(block->start);
}

// What we hold back must never be why the program has no room.
CUresult forward_with_room(const Call& call) {
  const CUresult result = call.forward();
  if (result != CUDA_ERROR_OUT_OF_MEMORY) return result;
  Process::Lock lock = Process::instance().lock();
  const std::vector<BlockPtr> held = Process::instance().quarantine.release(0);
  give_back(held, lock);
  return held.empty() ? result : call.forward();
}

CUresult allocate(Call& call, const CUdeviceptr* address, size_t size) {
  call.words[1] = padded(size);
  const CUresult result = forward_with_room(call);
  const bool is_managed = call.name() == "cuMemAllocManaged";
  if (result == CUDA_SUCCESS)
    add({.start = *address,
         .size = size,
         .kind = is_managed ? MemoryKind::managed : MemoryKind::device,
         .may_be_held = true});
  return result;
}

CUresult allocate_rows(Call& call, const CUdeviceptr* address, const size_t* pitch, size_t /*width*/,
                       size_t height) {
  const CUresult result = forward_with_room(call);
  if (result == CUDA_SUCCESS) add({.start = *address, .size = *pitch * height, .may_be_held = true});
  return result;
}

CUresult allocate_pinned(Call& call, const uint64_t* address, size_t size) {
  const CUresult result = call.forward();
  if (result == CUDA_SUCCESS) add({.start = *address, .size = size, .kind = MemoryKind::pinned});
  return result;
}

// Where the device's address of registered memory is not the host's, both are blocks.
std::vector<uint64_t> addresses_of_registered(void* start) {
  CUdeviceptr on_device = 0;
  WARPCHECK_DRIVER(cuMemHostGetDevicePointer)(&on_device, start, 0);
  const auto on_host = reinterpret_cast<uint64_t>(start);
  return on_device == 0 || on_device == on_host ? std::vector{on_host}
                                                : std::vector<uint64_t>{on_host, on_device};
}

CUresult register_host(Call& call, void* start, size_t size) {
  const CUresult result = call.forward();
  if (result != CUDA_SUCCESS) return result;
  for (const uint64_t address : addresses_of_registered(start))
    add({.start = address, .size = size, .kind = MemoryKind::registered});
  return result;
}

CUresult allocate_on_stream(Call& call, const CUdeviceptr* address, size_t size) {
  const CUresult result = forward_with_room(call);
  CUstream stream = call.stream_meant_by(call.at<CUstream>(call.name() == "cuMemAllocAsync" ? 2 : 3));
  if (result == CUDA_SUCCESS)
    add({.start = *address, .size = size, .is_stream_ordered = true, .graph = graph_capturing(stream)});
  return result;
}

// For memory that is another process's or another API's, whose size the driver knows.
CUresult import_memory(Call& call, const CUdeviceptr* address) {
  const CUresult result = call.forward();
  CUdeviceptr start = 0;
  size_t size = 0;
  if (result == CUDA_SUCCESS && address != nullptr &&
      WARPCHECK_DRIVER(cuMemGetAddressRange)(&start, &size, *address) == CUDA_SUCCESS)
    add({.start = start, .size = size});
  return result;
}

// The block that starts at this address, or null. It is looked up before the driver frees it, since another
// thread may be given the address at once.
BlockPtr block_starting_at(uint64_t address) {
  const Process::Lock lock = Process::instance().lock();
  const BlockPtr& block = Process::instance().memory.allocation_at(address);
  return block != nullptr && block->start == address ? block : nullptr;
}

// Any other free that is captured has not happened yet, and a graph's memory comes back each time that it
// runs.
void note_freed(const BlockPtr& block, const void* capturing = nullptr) {
  const Process::Lock lock = Process::instance().lock();
  if (block != nullptr && !block->is_freed() && block->graph == capturing)
    Process::instance().memory.free(block, loader::capture_stack());
}

CUresult reject_free(const Call& call, uint64_t address) {
  Process& process = Process::instance();
  const Process::Lock lock = process.lock();
  process.reporter.note_host(
      {loader::capture_stack()}, report::Kind::invalid_free, 0, [&](report::Finding& finding) {
        Replicas replicas;
        replicas.add(process.memory.allocation_at(address));
        detect::describe_bad_free(finding, call.name(), address, replicas.memory(), process.reporter);
      });
  return CUDA_ERROR_INVALID_VALUE;
}

bool is_held(const BlockPtr& block) {
  const Process::Lock lock = Process::instance().lock();
  return Process::instance().quarantine.holds(block);
}

CUresult free_memory(Call& call, uint64_t address) {
  Process& process = Process::instance();
  const BlockPtr block = block_starting_at(address);
  if (is_held(block)) return reject_free(call, address);
  const bool holds = call.name() == "cuMemFree" && block != nullptr && !block->is_freed() &&
                     Quarantine::has_room_for(*block) && block->context == number_of_context();
  // The driver's free waits for the device, and programs count on that.
  const CUresult result = holds ? WARPCHECK_DRIVER(cuCtxSynchronize)() : call.forward();
  if (result == CUDA_ERROR_INVALID_VALUE && address != 0) return reject_free(call, address);
  Process::Lock lock = process.lock();
  process.harvest.after_wait(result);
  if (result != CUDA_SUCCESS) return result;
  note_freed(block);
  if (holds) give_back(process.quarantine.add(block), lock);
  return result;
}

CUresult free_on_stream(Call& call, uint64_t address, CUstream stream) {
  const BlockPtr block = block_starting_at(address);
  if (is_held(block)) return reject_free(call, address);
  const CUresult result = call.forward();
  if (result == CUDA_SUCCESS) note_freed(block, graph_capturing(call.stream_meant_by(stream)));
  return result;
}

CUresult unregister_host(Call& call, void* start) {
  std::vector<BlockPtr> blocks;
  for (const uint64_t address : addresses_of_registered(start)) blocks.push_back(block_starting_at(address));
  const CUresult result = call.forward();
  if (result != CUDA_SUCCESS) return result;
  for (const BlockPtr& block : blocks) note_freed(block);
  return result;
}

CUresult map(Call& call, uint64_t start, size_t size) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  if (result == CUDA_SUCCESS)
    Process::instance().memory.add_mapping(
        {.start = start, .size = size, .kind = MemoryKind::reservation, .made_at = loader::capture_stack()});
  return result;
}

CUresult unmap(Call& call, uint64_t start, size_t size) {
  const CUresult result = call.forward();
  const Process::Lock lock = Process::instance().lock();
  if (result == CUDA_SUCCESS) Process::instance().memory.remove_mapping(start, size, loader::capture_stack());
  return result;
}

}  // namespace

WARPCHECK_HOOK("cuMemAlloc_v2", allocate)
WARPCHECK_HOOK("cuMemAllocManaged", allocate)
WARPCHECK_HOOK("cuMemAllocPitch_v2", allocate_rows)
WARPCHECK_HOOK("cuMemAllocHost_v2", allocate_pinned)
WARPCHECK_HOOK("cuMemHostAlloc", allocate_pinned)
WARPCHECK_HOOK("cuMemHostRegister_v2", register_host)
WARPCHECK_HOOK_PTSZ("cuMemAllocAsync", allocate_on_stream)
WARPCHECK_HOOK_PTSZ("cuMemAllocFromPoolAsync", allocate_on_stream)
WARPCHECK_HOOK("cuMemPoolImportPointer", import_memory)
WARPCHECK_HOOK("cuIpcOpenMemHandle_v2", import_memory)
WARPCHECK_HOOK("cuGraphicsResourceGetMappedPointer_v2", import_memory)
WARPCHECK_HOOK("cuExternalMemoryGetMappedBuffer", import_memory)
WARPCHECK_HOOK("cuMemFree_v2", free_memory)
WARPCHECK_HOOK("cuMemFreeHost", free_memory)
WARPCHECK_HOOK_PTSZ("cuMemFreeAsync", free_on_stream)
WARPCHECK_HOOK("cuMemHostUnregister", unregister_host)
WARPCHECK_HOOK("cuMemMap", map)
WARPCHECK_HOOK("cuMemUnmap", unmap)

}  // namespace warpcheck::gpu
