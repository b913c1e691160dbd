// Which bytes of one allocation are defined, and which kernels have written it.
#pragma once

#include "detect/downloads.hpp"
#include "detect/uninitialized.hpp"

namespace warpcheck::detect {

struct Uninitialized::Shadow : machine::Attachment {
  void renew(const machine::Region& region) override {
    bytes.reset(region.size);
    is_all_defined = false;
    note_spoiled();
    writers.clear();
    latest_writer = nullptr;
  }

  // Call this before storing anything undefined.
  [[gnu::noinline]] void expect_undefined(const machine::Region& region) {
    if (is_variable) {
      std::call_once(has_bytes, [&] {
        bytes.reset(region.size);
        bytes.define(0, region.size);
      });
    }
    is_all_defined = false;
  }

  // Call this after storing anything undefined.
  void note_spoiled() { spoilings.fetch_add(1, std::memory_order_release); }

  std::atomic<uint64_t> spoilings = 0;
  std::atomic<bool> is_all_defined = false;  // While this is set, accesses need not look at the bits.
  bool is_variable = false;                  // It starts defined, and has no bits until it needs them.
  std::once_flag has_bytes;
  std::atomic<const machine::Kernel*> latest_writer = nullptr;
  Definedness<true> bytes;
  std::vector<Writer> writers;
};

// How much of an allocation, or of a piece of a pool, has been seen to be defined.
class DefinedPrefix {
 public:
  bool is_all_of(const machine::Region& object, const Uninitialized::Shadow& shadow) const {
    return address_ == object.address && size_ >= object.size &&
           spoilings_ == shadow.spoilings.load(std::memory_order_acquire);
  }

  // Each read looks a little further, so a kernel that touches little of a large object pays little.
  void extend(const machine::Region& region, const machine::Region& object,
              const Uninitialized::Shadow& shadow) {
    constexpr uint64_t kBytesAtOnce = 1024;
    const uint64_t spoilings = shadow.spoilings.load(std::memory_order_acquire);
    if (address_ != object.address || spoilings_ != spoilings) size_ = 0;
    address_ = object.address;
    spoilings_ = spoilings;
    const uint64_t start = object.address - region.address;
    size_ = shadow.bytes.first_undefined(start + size_, start + std::min(size_ + kBytesAtOnce, object.size)) -
            start;
  }

 private:
  uint64_t address_ = 0;
  uint64_t spoilings_ = 0;  // The allocation's count, at that time.
  uint64_t size_ = 0;
};

// Moves `prefix` on to the first undefined byte of a shared array. Returns true if it has none.
inline bool extend_prefix(const Definedness<false>& shared, const machine::Region& array, uint32_t& prefix) {
  prefix = shared.first_undefined(array.position + prefix, array.position + array.size) - array.position;
  return prefix >= array.size;
}

}  // namespace warpcheck::detect
