// Gives SYCL kernels a place for their failures. SYCL 2020 itself has no way to reach memory or a work-item's
// id without an argument, so this rests on two of DPC++'s extensions: device globals and free function
// queries.
#pragma once

#include <sycl/sycl.hpp>

#include <warpcheck/format.hpp>

#include <warpcheck/detail/queue_log.h>

#ifndef SYCL_EXT_ONEAPI_DEVICE_GLOBAL
#error "warpcheck's checks need a SYCL with sycl_ext_oneapi_device_global, such as DPC++"
#endif

namespace warpcheck::detail {

template <>
inline constexpr bool is_half<sycl::half> = true;

// One for each device of a context. The runtime makes it, zeroed, at its first use.
WC_DETAIL_EXPORT inline sycl::ext::oneapi::experimental::device_global<wc_queue_log> sycl_log;

#ifdef __SYCL_DEVICE_ONLY__

using log_atomic = sycl::atomic_ref<wc_word, sycl::memory_order::relaxed, sycl::memory_scope::device,
                                    sycl::access::address_space::global_space>;

inline wc_word wc_atomic_add(wc_word* word, wc_word value) { return log_atomic(*word).fetch_add(value); }
inline wc_word wc_atomic_max(wc_word* word, wc_word value) { return log_atomic(*word).fetch_max(value); }
inline wc_word wc_atomic_compare_swap(wc_word* word, wc_word expected, wc_word value) {
  log_atomic(*word).compare_exchange_strong(expected, value);
  return expected;
}
inline void wc_fence() {}

#define WC_WRITER_FUNCTION inline
#define WC_WRITER_GLOBAL
#define WC_WRITER_TEXT
#define WC_WRITER_ROLLED _Pragma("unroll 1")
#include <warpcheck/detail/payload_writer.h>
#include <warpcheck/detail/record_writer.h>
#include <warpcheck/detail/work_item_writer.h>

// Filled in apart from the writer. Compilers for CPUs inline every function that asks for an id, and a copy
// of the writer for each check would make builds several times slower.
struct work_item {
  wc_position position;
  wc_word dimensions;
  wc_bits global_id[3];
  wc_bits global_size[3];
};

// A range of fewer dimensions appears here with leading sizes of 1.
inline work_item this_work_item() {
  const sycl::nd_item<3> item = sycl::ext::oneapi::this_work_item::get_nd_item<3>();
  work_item who{};
  who.dimensions = item.get_global_range(0) > 1 ? 3 : (item.get_global_range(1) > 1 ? 2 : 1);
  for (wc_word dimension = 0; dimension < 3; ++dimension) {
    const int axis = static_cast<int>((dimension + 3 - who.dimensions) % 3);
    who.global_id[dimension] = item.get_global_id(axis);
    who.global_size[dimension] = item.get_global_range(axis);
    who.position.block[dimension] = static_cast<wc_word>(item.get_group(axis));
    who.position.thread[dimension] = static_cast<wc_word>(item.get_local_id(axis));
    who.position.grid_size[dimension] = static_cast<wc_word>(item.get_group_range(axis));
    who.position.block_size[dimension] = static_cast<wc_word>(item.get_local_range(axis));
  }
  return who;
}

// Never run by a correct kernel, so not worth a compiler's time.
__attribute__((noinline, optnone)) inline void record_for(wc_queue_log* log, const work_item& who,
                                                          wc_word kind, wc_word line, const wc_item* items,
                                                          wc_word item_count) {
  wc_record* record = wc_claim_record(log, kind, line, items, item_count);
  if (record == nullptr) return;
  record->position = who.position;
  for (wc_word dimension = 0; dimension < who.dimensions; ++dimension) {
    const wc_item range[] = {
        wc_make_item(WC_ROLE_GLOBAL_ID, WC_TYPE_UNSIGNED, 0, who.global_id[dimension]),
        wc_make_item(WC_ROLE_GLOBAL_SIZE, WC_TYPE_UNSIGNED, 0, who.global_size[dimension]),
        wc_make_item(WC_ROLE_WORK_OFFSET, WC_TYPE_UNSIGNED, 0, 0)};
    wc_write_items_at(record, record->payload_size, range, 3);
  }
  wc_write_items_at(record, record->payload_size, items, item_count);
}

inline void record_on_device(wc_word kind, wc_word line, const wc_item* items, wc_word item_count) {
  record_for(&sycl_log.get(), this_work_item(), kind, line, items, item_count);
}

// Where a failed access goes.
template <class T>
T& stand_in() {
  static_assert(sizeof(T) <= WC_SPARE_BYTES, "in a SYCL kernel, a view's elements have at most 4,096 bytes");
  wc_queue_log& log = sycl_log.get();
  return *reinterpret_cast<T*>(std::is_const_v<T> ? log.zeros : log.spare);
}

#endif

}  // namespace warpcheck::detail
