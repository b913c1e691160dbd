#include "machine/storage.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>
#include <tuple>

#include "machine/region.hpp"
#include "machine/zeroed_buffer.hpp"

namespace warpcheck::machine {
namespace {

// It is a large negative number in every signed and floating type. A NaN would pass `fabs(a - b) > limit`.
constexpr int kFreshByte = 0xCD;
// Writing the pattern brings pages in, so a large allocation has it only at its ends, and only while the live
// ones together are within a budget. A small one is in memory anyway.
constexpr uint64_t kPatternAtEachEnd = 2 << 20;
constexpr uint64_t kPatternBudget = 128 << 20;
constexpr uint64_t kAlwaysPatterned = 128 << 10;

std::atomic<uint64_t> patterned_bytes = 0;
std::atomic<size_t> guarded_storages = 0;

std::span<std::byte> pages_around(uint64_t address, uint64_t size) {
  const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t start = address / page * page;
  return {reinterpret_cast<std::byte*>(start), round_up(address + size + kRegionSlack, page) - start};
}

// Shared pages can be mapped more than once.
std::byte* map_shared(uint64_t size) {
  void* pages =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(pages);
}

struct DeviceStorage final : Storage {
  explicit DeviceStorage(ZeroedBuffer owned) : Storage(owned.data()), buffer(std::move(owned)) {}
  ~DeviceStorage() override { patterned_bytes -= budget_share; }

  void write_pattern(uint64_t size) {
    const uint64_t head = std::min(size, kPatternAtEachEnd);
    const uint64_t tail = std::min(size - head, kPatternAtEachEnd);
    if (size > kAlwaysPatterned) {
      if (patterned_bytes + head + tail > kPatternBudget) return;
      patterned_bytes += budget_share = head + tail;
    }
    std::memset(data(), kFreshByte, head);
    std::memset(data() + size - tail, kFreshByte, tail);
  }

  ZeroedBuffer buffer;
  uint64_t budget_share = 0;
};

// The device has a mapping of its own, so that the program's can be made to
// trap.
struct GuardedStorage final : Storage {
  GuardedStorage(uint64_t address, uint64_t size) : GuardedStorage(address, pages_around(address, size)) {}
  GuardedStorage(uint64_t address, std::span<std::byte> programs)
      : Storage(map_twice(programs) + address % getpagesize()), pages(programs) {
    ++guarded_storages;
  }
  ~GuardedStorage() override {
    // Were this to fail, the pages would only stay accessible.
    std::ignore = mmap(pages.data(), pages.size(), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
    munmap(pages_around(reinterpret_cast<uint64_t>(data()), 0).data(), pages.size());
    --guarded_storages;
  }

  static std::byte* map_twice(std::span<std::byte> programs) {
    std::byte* own = map_shared(programs.size());
    if (mremap(own, 0, programs.size(), MREMAP_MAYMOVE | MREMAP_FIXED, programs.data()) != MAP_FAILED)
      return own;
    munmap(own, programs.size());
    throw std::bad_alloc();
  }

  std::span<std::byte> pages;
};

struct MappableStorage final : Storage {
  explicit MappableStorage(uint64_t bytes) : Storage(map_shared(bytes)), size(bytes) {
    std::memset(data(), kFreshByte, std::min(size, kAlwaysPatterned));
  }
  ~MappableStorage() override { munmap(data(), size); }

  uint64_t size;
};

struct OpenStorage final : Storage {
  OpenStorage(uint64_t address, uint64_t size)
      : Storage(reinterpret_cast<std::byte*>(address)), pages(pages_around(address, size)) {}
  ~OpenStorage() override { madvise(pages.data(), pages.size(), MADV_DONTNEED); }
  std::span<std::byte> pages;
};

struct BorrowedStorage final : Storage {
  explicit BorrowedStorage(void* start) : Storage(static_cast<std::byte*>(start)) {}
};

}  // namespace

std::shared_ptr<Storage> Storage::on_device(uint64_t size, Contents contents) {
  auto storage = std::make_shared<DeviceStorage>(ZeroedBuffer(size + kRegionSlack, ZeroedBuffer::Use::dense));
  if (contents == Contents::pattern) storage->write_pattern(size);
  return storage;
}

std::shared_ptr<Storage> Storage::in_guarded_pages(uint64_t address, uint64_t size) {
  return std::make_shared<GuardedStorage>(address, size);
}

std::shared_ptr<Storage> Storage::in_open_pages(uint64_t address, uint64_t size) {
  return std::make_shared<OpenStorage>(address, size);
}

std::shared_ptr<Storage> Storage::borrowed(void* start) { return std::make_shared<BorrowedStorage>(start); }

std::shared_ptr<Storage> Storage::mappable(uint64_t size) { return std::make_shared<MappableStorage>(size); }

void Storage::show(const Storage* source, uint64_t offset, uint64_t size) const {
  const void* shown = source != nullptr
                          ? mremap(source->data_, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, data_ + offset)
                          : mmap(data_ + offset, size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
  if (shown == MAP_FAILED) throw std::bad_alloc();
}

size_t Storage::guarded_count() { return guarded_storages; }

}  // namespace warpcheck::machine
