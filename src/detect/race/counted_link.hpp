// A shared pointer of one word, to objects that come and go by the million.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace warpcheck::detect {

struct Counted {
  // Set this before two threads first use one object at once. Until then counting needs no atomic updates,
  // which would take most of its time.
  static inline std::atomic<bool> may_be_shared = false;

  [[gnu::always_inline]] uint32_t add_references(int32_t count) {
    if (may_be_shared.load(std::memory_order_relaxed)) return references.fetch_add(count) + count;
    const uint32_t sum = references.load(std::memory_order_relaxed) + count;
    references.store(sum, std::memory_order_relaxed);
    return sum;
  }

  std::atomic<uint32_t> references = 1;
};

// `T` derives from Counted. It may be incomplete, and its owner defines `destroy`.
template <class T>
class CountedLink {
 public:
  CountedLink() = default;
  CountedLink(const CountedLink& other) : object_(other.object_) {
    if (object_ != nullptr) object_->add_references(1);
  }
  CountedLink(CountedLink&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  CountedLink& operator=(const CountedLink& other) {
    if (this != &other && object_ != other.object_) *this = CountedLink(other);
    return *this;
  }
  CountedLink& operator=(CountedLink&& other) noexcept {
    const CountedLink old = adopting(std::exchange(object_, std::exchange(other.object_, nullptr)));
    return *this;
  }
  [[gnu::always_inline]] ~CountedLink() {
    if (object_ != nullptr && object_->add_references(-1) == 0) destroy(object_);
  }

  // Takes over the first reference of a new object.
  static CountedLink adopting(Counted* object) {
    CountedLink link;
    link.object_ = object;
    return link;
  }

  explicit operator bool() const { return object_ != nullptr; }
  T* get() const { return static_cast<T*>(object_); }
  T* operator->() const { return get(); }
  T& operator*() const { return *get(); }
  bool is_only_link() const { return object_->references.load(std::memory_order_acquire) == 1; }

  // These two are for a link that any of several threads may be the first to set.
  bool is_set() { return std::atomic_ref(object_).load(std::memory_order_acquire) != nullptr; }
  void set_once(CountedLink value) {
    Counted* none = nullptr;
    if (std::atomic_ref(object_).compare_exchange_strong(none, value.object_)) value.object_ = nullptr;
  }

 private:
  [[gnu::noinline]] static void destroy(Counted* object);

  Counted* object_ = nullptr;
};

}  // namespace warpcheck::detect
