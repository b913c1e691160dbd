// nvcc: -arch=compute_90
#include "pipeline.cuh"

constexpr int kThreads = 64;

template <class T>
__device__ T* in_partner(T* object, uint32_t rank = blockIdx.x % 2 ^ 1) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(object) : "r"(rank));
  return object;
}

__device__ int& own(int* out) { return out[blockIdx.x * kThreads + threadIdx.x]; }

// Each kernel runs as two clusters of two blocks.
#define PAIRED __global__ void __cluster_dims__(2, 1, 1)
template <class Kernel>
bool gives(int expected, Kernel kernel, bool fixed) {
  int* out = filled(4 * kThreads, 0);
  kernel<<<4, kThreads>>>(out, fixed);
  return all_equal(out, 4 * kThreads, expected);
}

PAIRED leave_early(int* out, bool fixed) {
  __shared__ int message;
  if (threadIdx.x == 0) message = 11;
  cluster_sync();
  // expect: data-race "read of shared array `message` in another block of the cluster, which may have exited"
  own(out) = *in_partner(&message);
  if (fixed) cluster_sync();
}
// advice: "put a cluster.sync() before the blocks exit, or have each"
CASE(block_leaves_while_it_is_read) { return gives(11, leave_early, fixed); }

PAIRED come_early(int* out, bool fixed) {
  __shared__ int inbox[kThreads];
  if (fixed) cluster_sync();
  // expect: data-race "which may not have started"
  in_partner(inbox)[threadIdx.x] = 5;
  cluster_sync();
  own(out) = inbox[threadIdx.x];
}
// advice: "put a cluster.sync() before the first access to a partner,"
CASE(partner_has_not_started) { return gives(5, come_early, fixed); }

// A barrier that orders no memory still shows that the partner is there.
PAIRED relax(int* out, bool fixed) {
  __shared__ int inbox[kThreads];
  const auto meet = [] {
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  };
  meet();
  in_partner(inbox)[threadIdx.x] = 5;
  fixed ? cluster_sync() : meet();
  // expect: data-race "different blocks of a cluster"
  own(out) = inbox[threadIdx.x];
}
// advice: "put a cluster.sync() between the two, or use atomics"
CASE(relaxed_barrier_orders_nothing) { return gives(5, relax, fixed); }

PAIRED only_own_barrier(int* out, bool fixed) {
  __shared__ int counts[kThreads];
  counts[threadIdx.x] = 1;
  cluster_sync();
  for (const uint32_t rank : {0, 1}) atomicAdd(in_partner(counts, rank) + threadIdx.x, 1);
  fixed ? cluster_sync() : __syncthreads();
  // expect: data-race "cluster.sync()"
  own(out) = counts[threadIdx.x];
  cluster_sync();
}
CASE(syncthreads_in_place_of_cluster_sync) { return gives(3, only_own_barrier, fixed); }

PAIRED narrow_atomics(int* out, bool fixed) {
  __shared__ int total;
  if (threadIdx.x == 0) total = 0;
  cluster_sync();
  // expect: data-race "block scope"
  fixed ? atomicAdd(in_partner(&total, 0), 1) : atomicAdd_block(in_partner(&total, 0), 1);
  cluster_sync();
  own(out) = *in_partner(&total, 0);
  cluster_sync();
}
CASE(block_scope_across_a_cluster) { return gives(2 * kThreads, narrow_atomics, fixed); }

__device__ int totals[2];
PAIRED count_in_global(int* out, bool fixed) {
  int* total = totals + (fixed ? blockIdx.x / 2 : 0);
  // expect: data-race "cluster scope, but the threads are in different clusters"
  asm volatile("red.relaxed.cluster.add.s32 [%0], 1;" ::"l"(total) : "memory");
  cluster_sync();
  own(out) = *total;
}
CASE(cluster_scope_across_clusters) { return gives(2 * kThreads, count_in_global, fixed); }

PAIRED overrun(int* out, bool fixed) {
  __shared__ int inbox[kThreads];
  inbox[threadIdx.x] = 2;
  cluster_sync();
  // expect: out-of-bounds "past the end of shared array `inbox`"
  own(out) = in_partner(inbox)[threadIdx.x + (fixed ? 0 : 1)];
  cluster_sync();
}
CASE(overrun_in_a_partner) { return gives(2, overrun, fixed); }

PAIRED unset(int* out, bool fixed) {
  __shared__ int inbox[kThreads];
  if (fixed || blockIdx.x % 2 == 0) inbox[threadIdx.x] = 2;
  cluster_sync();
  // expect: uninitialized
  if (in_partner(inbox)[threadIdx.x] == 2) atomicAdd(&own(out), 2);
  cluster_sync();
}
CASE(uninitialised_in_a_partner) { return gives(2, unset, fixed); }

PAIRED next_rank(int* out, bool fixed) {
  __shared__ int inbox[kThreads];
  inbox[threadIdx.x] = 2;
  cluster_sync();
  const uint32_t next = blockIdx.x % 2 + 1;
  // expect: invalid-address "rank 2, which the cluster does not have"
  own(out) = in_partner(inbox, fixed ? next % 2 : next)[threadIdx.x];
  cluster_sync();
}
// advice: "launch the kernel with clusters that are large enough, or"
CASE(rank_outside_the_cluster) { return gives(2, next_rank, fixed); }

PAIRED skip_arrival(int* out, bool fixed) {
  if (fixed || blockIdx.x % 2 == 0) asm volatile("barrier.cluster.arrive;" ::: "memory");
  // expect: deadlock "waiting at the cluster's barrier"
  asm volatile("barrier.cluster.wait;" ::: "memory");
  own(out) = 1;
}
CASE(wait_with_no_arrival) {
  skip_arrival<<<4, kThreads>>>(allocate<int>(4 * kThreads), fixed);
  return !fixed || cudaDeviceSynchronize() == cudaSuccess;
}

// Setting up mbarriers needs only their own fence and a relaxed barrier.
__device__ void set_up_in_cluster(Mbarrier& barrier, uint32_t count) {
  if (threadIdx.x == 0) barrier.init(count);
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
                   : "memory");
}

PAIRED signal_late(int* out, bool fixed) {
  __shared__ Mbarrier empty;
  set_up_in_cluster(empty, 1);
  // expect: data-race "mbarrier update" "which may have exited" "wait for the last arrivals"
  if (threadIdx.x == 0) empty.arrive_in(blockIdx.x % 2 ^ 1);
  if (fixed && threadIdx.x == 32) empty.wait(0);
  own(out) = 1;
}
CASE(arrival_that_nobody_waits_for) { return gives(1, signal_late, fixed); }

// An arrival releases only what its own thread is ordered after.
PAIRED hand_over(int* out, bool fixed) {
  __shared__ int inbox[kThreads];
  __shared__ Mbarrier full;
  inbox[threadIdx.x] = 0;
  set_up(full, 1);
  cluster_sync();
  in_partner(inbox)[threadIdx.x] = 6;
  if (fixed) __syncthreads();
  if (threadIdx.x == 0) full.arrive_in(blockIdx.x % 2 ^ 1);
  full.wait(0);
  // expect: data-race "different blocks of a cluster"
  own(out) = inbox[threadIdx.x];
  cluster_sync();
}
CASE(mbarrier_spans_cluster) { return gives(6, hand_over, fixed); }

__device__ void store_in_partner(int* target, int value, Mbarrier& barrier) {
  const uint32_t rank = blockIdx.x % 2 ^ 1;
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                   in_block(target, rank)),
               "r"(value), "r"(in_block(&barrier, rank))
               : "memory");
}

PAIRED send(int* out, bool fixed) {
  __shared__ int inbox[kThreads];
  __shared__ Mbarrier full;
  set_up_in_cluster(full, 1);
  // related: copy started
  store_in_partner(inbox + threadIdx.x, 9, full);
  if (threadIdx.x == 0) full.arrive_expecting(sizeof inbox);
  fixed ? full.wait(0) : cluster_sync();
  // expect: data-race "before the asynchronous copy to it was awaited"
  own(out) = inbox[threadIdx.x];
}
// advice: "wait for the mbarrier in every thread that uses the memory,"
CASE(asynchronous_store_not_awaited) { return gives(9, send, fixed); }

__device__ __align__(16) int source[kThreads];
__device__ void copy_to_both(int* stage, Mbarrier& barrier) {
  constexpr uint16_t kBoth = 0b11;
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 256, "
      "[%2], %3;" ::"r"(shared_address(stage)),
      "l"(__cvta_generic_to_global(source)), "r"(shared_address(&barrier)), "h"(kBoth)
      : "memory");
}

// The first block fills both blocks' stages, so it needs a release from each.
PAIRED multicast(int* out, bool fixed) {
  __shared__ alignas(16) int stage[kThreads];
  __shared__ Mbarrier full;
  __shared__ Mbarrier empty;
  set_up_in_cluster(full, 1);
  set_up_in_cluster(empty, fixed ? 2 : 1);
  const bool is_first = blockIdx.x % 2 == 0;
  for (int turn = 0; turn < 2; ++turn) {
    if (threadIdx.x == 0) full.arrive_expecting(sizeof stage);
    // expect: data-race "refills a stage before its consumers have released it"
    if (threadIdx.x == 0 && is_first) copy_to_both(stage, full);
    full.wait(turn);
    own(out) += stage[threadIdx.x] + 1;
    __syncthreads();
    if (turn == 1) break;
    if (threadIdx.x == 0 && (fixed || is_first)) empty.arrive_in(0);
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
    if (is_first) empty.wait(0);
  }
}
// advice: "have the producer wait for an arrival from each consumer,"
CASE(multicast_without_the_partners_release) { return gives(2, multicast, fixed); }

PAIRED idle() {}
CASE(grid_not_made_of_whole_clusters) {
  // expect: invalid-launch "clusters of (2, 1, 1) do not divide the grid of (3, 1, 1)"
  idle<<<fixed ? 4 : 3, kThreads>>>();
  return cudaGetLastError() == cudaSuccess;
}
