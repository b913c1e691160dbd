// Objects of one type that come and go in bursts. They are used again and never destroyed. Each thread keeps
// those that it gave back last, and trades the rest with other threads in batches.
#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "machine/zeroed_buffer.hpp"

namespace warpcheck::detect {

template <class T>
class RecyclingPool {
 public:
  static T* take() {
    Spares& own = spares;
    if (own.count == 0) refill(own);
    return own.objects[--own.count];
  }

  static void give_back(T* object) {
    Spares& own = spares;
    own.objects[own.count++] = object;
    if (own.count == own.objects.size() || !own.is_open) shed(own);
  }

 private:
  static constexpr size_t kBatch = 512;

  // It has no destructor, since objects may still be freed after those of the thread have run.
  struct Spares {
    std::array<T*, 2 * kBatch> objects;
    size_t count;
    bool is_open;
  };

  struct Depot {
    T* room_for_batch() {
      constexpr size_t kBytes = kBatch * sizeof(T);
      constexpr size_t kBatchesInSmallChunks = 8;
      constexpr size_t kLargeChunk = 2 << 20;
      if (unused.size() < kBytes) {
        const size_t size = chunks.size() < kBatchesInSmallChunks ? kBytes : kLargeChunk;
        unused = {chunks.emplace_back(size, machine::ZeroedBuffer::Use::dense).data(), size};
      }
      return reinterpret_cast<T*>(std::exchange(unused, unused.subspan(kBytes)).data());
    }

    std::mutex mutex;
    std::vector<T*> objects;
    std::vector<machine::ZeroedBuffer> chunks;
    std::span<std::byte> unused;  // Of the last chunk.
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
    for (auto& objects = depot().objects; !objects.empty() && own.count < kBatch; objects.pop_back())
      own.objects[own.count++] = objects.back();
    if (own.count != 0) return;
    T* fresh = depot().room_for_batch();
    lock.unlock();
    for (; own.count < kBatch; ++own.count) own.objects[own.count] = new (fresh + (kBatch - 1 - own.count)) T;
  }

  [[gnu::noinline]] static void shed(Spares& own) {
    open();
    const std::lock_guard lock(depot().mutex);
    while (own.count > (own.is_open ? kBatch : 0)) depot().objects.push_back(own.objects[--own.count]);
  }

  static inline thread_local Spares spares{};
};

}  // namespace warpcheck::detect
