#include "machine/zeroed_buffer.hpp"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace warpcheck::machine {
namespace {

constexpr size_t kSmallestMapping = size_t{256} << 10;
// Programs seldom fill anything larger, and a huge page for each byte touched would exhaust the machine.
constexpr size_t kLargestDense = size_t{1} << 30;
constexpr std::align_val_t kAlignment{kCacheLine};

}  // namespace

ZeroedBuffer::ZeroedBuffer(size_t size, Use use) : size_(size) {
  if (size < kSmallestMapping) {
    data_ = std::memset(operator new(round_up(size, kCacheLine), kAlignment), 0, size);
    return;
  }
  data_ = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data_ == MAP_FAILED) throw std::bad_alloc();
  if (use == Use::dense && size <= kLargestDense) madvise(data_, size, MADV_HUGEPAGE);
}

ZeroedBuffer::~ZeroedBuffer() {
  if (size_ < kSmallestMapping) {
    operator delete(data_, kAlignment);
  } else {
    munmap(data_, size_);
  }
}

}  // namespace warpcheck::machine
