// Every race that is accepted on purpose. Each is a race by the letter of the PTX memory model, or of C++ in
// the case of `volatile`, but correct programs rely on it.
//
// To find the code behind one, search for `Exemption::` and its name. Its test is the case of the same name
// in tests/command/cases/exemptions.cu: a correct program that needs it, beside a real fault that is still
// found.
//
// The summary counts the races that are found and then excused, and --strict reports them.
#pragma once

#include <cstdint>

namespace warpcheck::detect {

enum class Exemption : uint8_t {
  // ---- Accesses that count as atomic ----

  // Accepts: a volatile access to global memory counts as a relaxed atomic of device scope. But two
  //   volatile stores race if their values differ or one stores back what it read, unless the later thread
  //   waited for the earlier store, or read a flag that released it.
  // Reason: PTX defines it so, although C++ does not. --strict-volatile withdraws this.
  // Needed by: the look-back in CUB's radix sort, and flags in code that predates cuda::atomic.
  volatile_global,

  // Accepts: volatile accesses to shared memory count as atomic between warps, in a kernel that has fences.
  //   Two volatile stores race as they do in global memory.
  // Reason: with a fence they may be a flag. Within one warp, or with no fence, they more likely assume that
  //   lanes run in step, which is a fault. --strict-volatile withdraws this.
  // Needed by: a producer warp that signals with __threadfence_block() and a volatile flag.
  volatile_shared_flag,

  // Accepts: atomics of different sizes that overlap are atomic with each other, and can synchronise.
  // Reason: PTX asks for the same bytes on both sides, but the hardware treats an aligned word as one unit.
  // Needed by: libcu++'s atomics on bytes and shorts, which load their own bytes but update the whole word.
  mixed_size_atomics,

  // ---- Order that the model does not give ----

  // Accepts: a barrier or __syncwarp carries one thread's fence to another thread's flag write, and one
  //   thread's flag read to another thread's fence.
  // Reason: PTX wants the fence and the flag access in one thread, but the barrier makes the hardware finish
  //   the first before it starts the second.
  // Needed by: last-block reductions and block-wide locks, in which every thread fences, the block meets at
  //   __syncthreads, and one thread raises the flag.
  fence_through_barrier,

  // Accepts: what a thread did before it exited happens before its block's or warp's later barriers.
  // Reason: a barrier waits for each thread either to arrive or to exit.
  // Needed by: kernels whose spare threads help to fill a tile and then return early.
  exited_threads,

  // Accepts: a load or store of a matrix fragment orders the warp's lanes, like a __syncwarp on each side.
  // Reason: the hardware chooses which lane moves which element, and all lanes must execute it together.
  // Needed by: kernels that fill a tile in shared memory and pass it straight to wmma::load_matrix_sync.
  matrix_move_orders_warp,

  // Accepts: what the four warps of a warpgroup did before a wgmma happens before any of them has waited for
  // it.
  // Reason: the product cannot end until all four have issued it.
  // Needed by: CUTLASS's pipelines, in which one thread releases a stage for its whole warpgroup.
  product_orders_warpgroup,

  // Accepts: an operation on an mbarrier has the scope of the cluster, even if it names that of the block.
  // Reason: the barrier and the data that it guards lie in shared memory, which has no cache to flush.
  // Needed by: CUTLASS's pipelines, whose arrivals at a partner's barrier leave the scope at its default.
  mbarrier_spans_cluster,

  // Accepts: once an atomic read has seen an atomic write, the write happens before whatever follows any
  //   atomic access to that word. So do the atomics on that word that happen before the write.
  // Reason: PTX orders the write only before what follows the read that saw it. But records do not say which
  //   read that was, and the write's record replaces those of the earlier atomics.
  // Needed by: a block that waits until a counter is full, and then resets it with a plain store.
  observed_atomic_write,

  // Accepts: the bytes that the compiler added to a load, and marked as unused, race with nothing.
  // Reason: the source does not read them, and their value is thrown away.
  // Needed by: a read of three neighbouring floats, which nvcc may turn into one load of four.
  widened_load,

  // Accepts: a load races with nothing in the lanes where a select or a branch throws away all that is
  // computed from it.
  // Reason: nothing uses the value. Mostly the source does not even read it there, and the compiler has moved
  //   the load out of its condition.
  // Needed by: `threadIdx.x == 0 ? held : 0`, where only thread 0 has written `held`; unrolled loops
  //   that load at a clamped index, and store only below the end.
  hoisted_load,

  // ---- Races that are found and then excused ----

  // Accepts: a block may overwrite what another read before a barrier and a store to a global flag, once it
  // has
  //   loaded that flag, or one that a block which had done so went on to store.
  // Reason: the reader's loads have finished by its barrier, fence or no fence, and no GPU performs a store
  //   before the poll that the store waits for.
  // Needed by: CUB's single-pass compaction in place, as in thrust::unique.
  overwrite_after_flag,

  // Accepts: once a block has passed on a global flag, a store of its own that changes nothing does not race
  //   with a load through the read-only cache.
  // Reason: the load gets the same value either way. Other stores that change nothing are still reported,
  // since
  //   with other data they would.
  // Needed by: thrust::unique, whose tiles read the item before them. The tile before overwrites that item
  // only
  //   if nothing has been dropped so far, and then with itself.
  unchanged_after_flag,

  // Accepts: a read does not race with atomics, or with stores to part of its word, if a read on its source
  //   line is followed by a compare-and-swap of the same word in the same warp.
  // Reason: it fetches only the first guess of the loop, and a stale guess costs one more turn.
  // Needed by: the usual way of building a new atomic operation from atomicCAS.
  guess_before_swap,

  // Accepts: any race in the shared memory that the device reserves for itself.
  // Reason: that memory is not the program's, and its users rely on how the hardware behaves.
  // Needed by: cooperative groups, whose tiles of several warps keep their scratch there.
  reserved_shared_memory,

  // Accepts: plain stores of the same value by several threads get a warning and not an error.
  // Reason: memory ends up the same in whatever order they land.
  // Needed by: a "something changed" flag that any thread may raise.
  same_value_stores,

  // Accepts: stores to shared memory may race if nothing reads those bytes before they are written again or
  //   the block ends.
  // Reason: nobody can tell which store came last.
  // Needed by: CUB's run-length encoding, whose lanes throw their unwanted items into one spare slot.
  unread_shared_stores,

  // Accepts: stores to a few words of device memory may race if nothing reads those bytes before they are
  //   written again or the process ends, although the program does fetch other results.
  // Reason: nobody can tell which store came last. A program that fetches nothing does not show which of its
  //   outputs matter.
  // Needed by: a scatter into a cache, whose padding items all go to one spare slot.
  unread_global_stores,

  // Accepts: a compare-and-swap that changes at most half of its word does not race with narrower accesses to
  //   the bytes that it leaves alone. Nor does an atomic load of two bytes with a store of one.
  // Reason: the swap fails and is tried again if a neighbour has changed, and the load throws the neighbour
  // away.
  // Needed by: atomics on bytes and shorts, which have no instructions of their own.
  neighbours_of_narrow_atomic,

  // Accepts: where a compiler gives one element to several threads of a block, a thread's load does not race
  //   with that block's stores if its value can reach only stores that the thread skips.
  // Reason: only the element's owner stores, so the other copies are thrown away.
  // Needed by: a tile language's load, change and store of a tile that is smaller than the block.
  discarded_replica,

  // Accepts: in the same kernels, threads may store to one word of shared memory from one place.
  //   In global memory they must be of one block, and store one value.
  // Reason: the program cannot name shared memory. The threads hold copies of one value, which may have been
  //   added up in different orders.
  // Needed by: a tile language's reductions and changes of layout.
  replicated_store,

  // Accepts: in the same kernels, a lane may overwrite global memory that another lane of its warp has
  // loaded.
  // Reason: their branches never part a warp's lanes, so the load was issued first. The author cannot name
  // lanes.
  // Needed by: a kernel that keeps one element of a short row, and then updates the row in place.
  overwrite_within_warp,

  // ---- Between streams ----

  // Accepts: a copy or memset may write a flag that a kernel reads only with volatile or atomic loads.
  //   What came before it on its stream then races with nothing that follows an acquire in that kernel.
  // Reason: it is how the host signals to a running kernel through device memory.
  // Needed by: a persistent kernel that polls for the order to stop.
  copy_to_polled_flag,

  // Accepts: a race between two kernels, if one releases on a flag that the other polls, the first's access
  //   comes before a release in its block, and the second's after an acquire in its block.
  // Reason: they may be handing data to each other, and happens-before is not followed from launch to launch.
  // Needed by: a producer kernel and a consumer kernel that run side by side.
  communicating_kernels,

  // Accepts: what came before a host function happens before all that the host does once it has started,
  //   unless its machine code shows that it stores nothing outside its stack and makes no system call. What
  //   the
  //   host did before any host function ended happens before what follows that function.
  // Reason: it may have told a host thread that its stream has got that far, or waited for one, and how host
  //   threads synchronise is not followed.
  // Needed by: a host thread that waits on a flag or a condition variable which the host function sets.
  signalling_host_function,

  // ---- Between the host and the device ----

  // Accepts: any host access to a word that a kernel uses as a flag counts as atomic. A read acquires what
  // the
  //   kernel released and all work before it. A write releases the host's earlier accesses to the kernel, and
  //   to
  //   all work after it.
  // Reason: an atomic load or store on the host is the same instruction as a plain one.
  // Needed by: a host that polls a pinned flag, and one that feeds a persistent kernel.
  host_access_to_flag,

  // Accepts: of what the C library's string functions read, only the first byte can race. Copies are exact.
  // Reason: they load whole vectors, and so read around the bytes that they were given.
  // Needed by: strlen or memcmp on one half of a page, while a copy fills the other.
  host_string_scan,
};

}  // namespace warpcheck::detect
