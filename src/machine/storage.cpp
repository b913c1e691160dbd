#include "machine/storage.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <span>

#include "machine/region.hpp"
#include "machine/zeroed_buffer.hpp"

namespace warpcheck::machine {
namespace {

std::atomic<size_t> guarded_storages = 0;

std::span<std::byte> pages_around(uint64_t address, uint64_t size) {
  const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t start = address / page * page;
  return {reinterpret_cast<std::byte*>(start), round_up(address + size + kRegionSlack, page) - start};
}

bool remap(std::span<std::byte> pages, int protection) {
  return mmap(pages.data(), pages.size(), protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
              -1, 0) != MAP_FAILED;
}

struct DeviceStorage final : Storage {
  explicit DeviceStorage(ZeroedBuffer owned) : Storage(owned.data()), buffer(std::move(owned)) {}
  ZeroedBuffer buffer;
};

struct GuardedStorage final : Storage {
  GuardedStorage(uint64_t address, uint64_t size)
      : Storage(reinterpret_cast<std::byte*>(address)), pages(pages_around(address, size)) {
    if (!remap(pages, PROT_READ | PROT_WRITE)) throw std::bad_alloc();
    ++guarded_storages;
  }
  ~GuardedStorage() override {
    remap(pages, PROT_NONE);
    --guarded_storages;
  }
  std::span<std::byte> pages;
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

std::shared_ptr<Storage> Storage::on_device(uint64_t size) {
  return std::make_shared<DeviceStorage>(ZeroedBuffer(size + kRegionSlack, ZeroedBuffer::Use::dense));
}

std::shared_ptr<Storage> Storage::in_guarded_pages(uint64_t address, uint64_t size) {
  return std::make_shared<GuardedStorage>(address, size);
}

std::shared_ptr<Storage> Storage::in_open_pages(uint64_t address, uint64_t size) {
  return std::make_shared<OpenStorage>(address, size);
}

std::shared_ptr<Storage> Storage::borrowed(void* start) { return std::make_shared<BorrowedStorage>(start); }

size_t Storage::guarded_count() { return guarded_storages; }

}  // namespace warpcheck::machine
