#include "machine/zeroed_buffer.hpp"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace warpcheck::machine {
namespace {

constexpr size_t kSmallestMapping = size_t{256} << 10;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr std::align_val_t kAlignment{kCacheLine};

// Linux aligns a mapping to huge pages only if its size is a multiple of theirs. So a size is rounded up
// where that wastes little. The last few bytes do not count, since they are slack that is seldom touched.
size_t mapped_size(size_t size) {
  const size_t used = size - 2 * kCacheLine;
  return round_up(used, kHugePage) - used <= size / 3 ? round_up(size, kHugePage) : size;
}

}  // namespace

ZeroedBuffer::ZeroedBuffer(size_t size, Use use) : size_(size) {
  if (size < kSmallestMapping) {
    data_ = std::memset(operator new(round_up(size, kCacheLine), kAlignment), 0, size);
    return;
  }
  data_ = mmap(nullptr, mapped_size(size), PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  if (use == Use::dense && size <= kLargestDense) madvise(data_, mapped_size(size), MADV_HUGEPAGE);
}

ZeroedBuffer::~ZeroedBuffer() {
  if (size_ < kSmallestMapping) {
    operator delete(data_, kAlignment);
  } else {
    munmap(data_, mapped_size(size_));
  }
}

}  // namespace warpcheck::machine
