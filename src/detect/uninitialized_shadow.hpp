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
  void expect_undefined(const machine::Region& region) {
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

}  // namespace warpcheck::detect
