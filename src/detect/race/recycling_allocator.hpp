// An allocator for single objects that come and go in bursts. Each thread keeps those that it freed last.
#pragma once

#include <array>
#include <cassert>
#include <memory>

namespace warpcheck::detect {

template <class T>
class RecyclingAllocator {
 public:
  using value_type = T;

  RecyclingAllocator() = default;
  template <class Other>
  explicit RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}

  T* allocate([[maybe_unused]] size_t count) {
    assert(count == 1);
    Spares& own = spares;
    if (own.count != 0) return own.places[--own.count];
    static thread_local const Opening opening;
    return std::allocator<T>().allocate(1);
  }

  void deallocate(T* place, size_t /*count*/) {
    Spares& own = spares;
    if (!own.is_open || own.count == own.places.size()) return std::allocator<T>().deallocate(place, 1);
    own.places[own.count++] = place;
  }

 private:
  // It has no destructor, since objects may still be freed after those of the thread have run.
  struct Spares {
    std::array<T*, 1024> places;
    size_t count;
    bool is_open;
  };

  struct Opening {
    Opening() { spares.is_open = true; }
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;
    ~Opening() {
      spares.is_open = false;
      while (spares.count != 0) std::allocator<T>().deallocate(spares.places[--spares.count], 1);
    }
  };

  static inline thread_local Spares spares{};
};

}  // namespace warpcheck::detect
