#include "gpu/fetched_memory.hpp"

#include <sys/mman.h>

#include "gpu/replicas.hpp"
#include "machine/access.hpp"

namespace warpcheck::gpu {
namespace {

constexpr uint64_t kFetchedAtOnce = 16 << 10;

uint64_t room_for(const Block& block) { return machine::round_up(block.size + machine::kRegionSlack, 256); }

}  // namespace

class FetchedMemory::Watch final : public machine::BlockObserver {
 public:
  explicit Watch(FetchedMemory& owner) : owner_(owner) {}

  bool watches_accesses() const override { return true; }
  void before_access(machine::Access& access) override {
    const machine::Region& region = *access.region;
    if (region.allocation == nullptr || region.data < owner_.bytes_.data() ||
        region.data >= std::to_address(owner_.bytes_.end()))
      return;
    for (const int lane : machine::EachLane(access.lanes)) {
      const uint64_t offset = access.data(lane) - region.data;
      owner_.fetch(region, offset);
      owner_.fetch(region, std::min(offset + access.mode.size, region.size) - 1);
    }
  }

 private:
  FetchedMemory& owner_;
};

FetchedMemory::FetchedMemory(machine::Memory& memory, const std::vector<BlockPtr>& blocks) {
  uint64_t size = 1;
  for (const BlockPtr& block : blocks) size += room_for(*block);
  require(WARPCHECK_DRIVER(cuStreamCreate)(&stream_, CU_STREAM_NON_BLOCKING), "a sample got no stream");
  void* pages =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, size, MADV_NOHUGEPAGE);
  bytes_ = {static_cast<std::byte*>(pages), size};
  std::byte* next = bytes_.data();
  for (const BlockPtr& block : blocks) {
    if (machine::Allocation* replica = add_replica(memory, *block)) replica->region.data = next;
    next += room_for(*block);
  }
}

FetchedMemory::~FetchedMemory() {
  munmap(bytes_.data(), bytes_.size());
  WARPCHECK_DRIVER(cuStreamDestroy)(stream_);
}

std::unique_ptr<machine::BlockObserver> FetchedMemory::watch(const machine::Block& /*block*/) {
  return std::make_unique<Watch>(*this);
}

void FetchedMemory::fetch(const machine::Region& region, uint64_t offset) {
  offset -= offset % kFetchedAtOnce;
  if (!fetched_.insert(region.data + offset).second) return;
  constexpr const char* kFailure = "the GPU's memory could not be read";
  require(WARPCHECK_DRIVER(cuMemcpyAsync)(reinterpret_cast<CUdeviceptr>(region.data + offset),
                                          region.address + offset,
                                          std::min(kFetchedAtOnce, region.size - offset), stream_),
          kFailure);
  require(WARPCHECK_DRIVER(cuStreamSynchronize)(stream_), kFailure);
}

}  // namespace warpcheck::gpu
