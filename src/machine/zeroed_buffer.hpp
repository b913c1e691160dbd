#pragma once

#include <cstddef>
#include <utility>

namespace warpcheck::machine {

// What every worker reads at each access is aligned to this, so that no other object's writes disturb it.
inline constexpr size_t kCacheLine = 64;

// Zero bytes, aligned for any vector. The pages of a large one cost nothing until they are written.
class ZeroedBuffer {
 public:
  // Dense use gets huge pages, which are several times quicker to bring in.
  enum class Use : bool { sparse, dense };
  // Programs seldom fill anything larger, and a huge page for each byte touched would exhaust the machine.
  static constexpr size_t kLargestDense = size_t{1} << 30;

  ZeroedBuffer() = default;
  explicit ZeroedBuffer(size_t size, Use use = Use::sparse);  // Throws std::bad_alloc.
  ZeroedBuffer(ZeroedBuffer&& other) noexcept { swap(other); }
  ZeroedBuffer& operator=(ZeroedBuffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~ZeroedBuffer();

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_);
  }
  size_t size() const { return size_; }

  // Keeps the contents only if there was room already.
  void reserve(size_t size) {
    if (size > size_) *this = ZeroedBuffer(size);
  }

 private:
  void swap(ZeroedBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  void* data_ = nullptr;
  size_t size_ = 0;
};

constexpr size_t round_up(size_t size, size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

}  // namespace warpcheck::machine
