// Room for objects of one type that come and go in bursts. Each thread keeps the places that it freed last,
// and trades the rest with other threads in batches. The memory is never given back.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <vector>

namespace warpcheck::detect {

template <class T>
class RecyclingPool {
 public:
  static void* take() {
    Spares& own = spares;
    if (own.count == 0) refill(own);
    return own.places[--own.count];
  }

  static void give_back(void* place) {
    Spares& own = spares;
    own.places[own.count++] = place;
    if (own.count == own.places.size() || !own.is_open) shed(own);
  }

 private:
  static constexpr size_t kBatch = 512;

  // It has no destructor, since objects may still be freed after those of the thread have run.
  struct Spares {
    std::array<void*, 2 * kBatch> places;
    size_t count;
    bool is_open;
  };

  struct Depot {
    std::mutex mutex;
    std::vector<void*> places;
  };

  struct Opening {
    Opening() { spares.is_open = true; }
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;
    ~Opening() {
      spares.is_open = false;
      shed(spares);
    }
  };

  static void open() { static thread_local const Opening opening; }
  static Depot& depot() {
    static Depot& only = *new Depot;
    return only;
  }

  [[gnu::noinline]] static void refill(Spares& own) {
    open();
    std::unique_lock lock(depot().mutex);
    for (auto& places = depot().places; !places.empty() && own.count < kBatch; places.pop_back())
      own.places[own.count++] = places.back();
    if (own.count != 0) return;
    lock.unlock();
    T* fresh = std::allocator<T>().allocate(kBatch);
    for (; own.count < kBatch; ++own.count) own.places[own.count] = fresh + (kBatch - 1 - own.count);
  }

  [[gnu::noinline]] static void shed(Spares& own) {
    open();
    const std::lock_guard lock(depot().mutex);
    while (own.count > (own.is_open ? kBatch : 0)) depot().places.push_back(own.places[--own.count]);
  }

  static inline thread_local Spares spares{};
};

}  // namespace warpcheck::detect
