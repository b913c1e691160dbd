#pragma once

#include <atomic>
#include <cassert>
#include <memory>

#include "machine/zeroed_buffer.hpp"

namespace warpcheck::detect {

// An array of zeros that takes no memory until something else is put in it. Several threads may use it at
// once, except to reset it.
template <class T>
class LazyArray {
 public:
  LazyArray() = default;
  LazyArray(const LazyArray&) = delete;
  LazyArray& operator=(const LazyArray&) = delete;
  ~LazyArray() { delete buffer_.load(); }

  void reset(size_t count) {
    if (exists()) delete buffer_.exchange(nullptr);
    count_ = count;
  }

  bool exists() const { return buffer_.load(std::memory_order_acquire) != nullptr; }
  T get(size_t index) const { return exists() ? element(index).load(std::memory_order_acquire) : 0; }
  void put(size_t index, T value) {
    if (get(index) != value) at(index).store(value, std::memory_order_relaxed);
  }

  std::atomic_ref<T> at(size_t index) {
    if (!exists()) {
      auto* fresh = new machine::ZeroedBuffer(count_ * sizeof(T));
      machine::ZeroedBuffer* none = nullptr;
      if (!buffer_.compare_exchange_strong(none, fresh)) delete fresh;
    }
    return element(index);
  }

 private:
  std::atomic_ref<T> element(size_t index) const {
    assert(index < count_);
    return std::atomic_ref(buffer_.load(std::memory_order_acquire)->template data<T>()[index]);
  }

  std::atomic<machine::ZeroedBuffer*> buffer_ = nullptr;
  size_t count_ = 0;
};

}  // namespace warpcheck::detect
