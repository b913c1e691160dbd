// Thrust's and CUB's algorithms, at prime sizes. Each must give the right answer and no error.
// builds: optimised
#include <algorithm>
#include <numeric>

#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/warp/warp_merge_sort.cuh>

#include "case.cuh"

using Ints = std::vector<int>;
constexpr int kCount = 20011;

Ints scattered(int count = kCount, int limit = 251) {
  Ints values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<int>(i * 2654435761U % 1000003 % limit);
  return values;
}
Ints sorted(Ints values) {
  std::sort(values.begin(), values.end());
  return values;
}
Ints running_sums(Ints values) {
  std::partial_sum(values.begin(), values.end(), values.begin());
  return values;
}
Ints counts_of(const Ints& values) {
  Ints counts(251);
  for (const int value : values) ++counts[value];
  return counts;
}
int sum_of(const Ints& values) { return running_sums(values).back(); }
bool holds(const int* data, const Ints& expected) { return download(data, expected.size()) == expected; }

struct IsOdd {
  __host__ __device__ bool operator()(int value) const { return value % 2 != 0; }
};
struct Less {
  __device__ bool operator()(int first, int second) const { return first < second; }
};

template <class Algorithm>
void with_storage(Algorithm algorithm) {
  size_t size = 0;
  algorithm(nullptr, size);
  algorithm(allocate<char>(size), size);
}

CASE(radix_sort) {
  int* keys = upload(scattered(kCount, 1000003));
  thrust::sort(thrust::device, keys, keys + kCount);
  return holds(keys, sorted(scattered(kCount, 1000003)));
}

CASE(radix_sort_of_one_tile) {
  int* keys = upload(scattered(1009));
  thrust::sort(thrust::device, keys, keys + 1009);
  return holds(keys, sorted(scattered(1009)));
}

CASE(merge_sort) {
  int* keys = upload(scattered());
  thrust::stable_sort(thrust::device, keys, keys + kCount, Less());
  return holds(keys, sorted(scattered()));
}

CASE(merge) {
  int* keys = upload(sorted(scattered()));
  int* out = allocate<int>(kCount + 1009);
  thrust::merge(thrust::device, keys, keys + kCount, keys, keys + 1009, out);
  Ints both = sorted(scattered());
  both.resize(kCount + 1009);
  std::copy_n(both.begin(), 1009, both.begin() + kCount);
  return holds(out, sorted(both));
}

CASE(reduce) {
  int* values = upload(scattered());
  return thrust::reduce(thrust::device, values, values + kCount) == sum_of(scattered());
}

CASE(inclusive_scan) {
  int* values = upload(scattered());
  thrust::inclusive_scan(thrust::device, values, values + kCount, values);
  return holds(values, running_sums(scattered()));
}

CASE(adjacent_difference) {
  int* sums = upload(running_sums(scattered()));
  thrust::adjacent_difference(thrust::device, sums, sums + kCount, sums);
  return holds(sums, scattered());
}

CASE(copy_if) {
  Ints expected = scattered();
  int* values = upload(expected);
  int* out = allocate<int>(kCount);
  thrust::copy_if(thrust::device, values, values + kCount, out, IsOdd());
  expected.erase(std::stable_partition(expected.begin(), expected.end(), IsOdd()), expected.end());
  return holds(out, expected);
}

CASE(stable_partition) {
  Ints expected = scattered();
  int* values = upload(expected);
  thrust::stable_partition(thrust::device, values, values + kCount, IsOdd());
  std::stable_partition(expected.begin(), expected.end(), IsOdd());
  return holds(values, expected);
}

CASE(unique) {
  int* values = upload(sorted(scattered()));
  return thrust::unique(thrust::device, values, values + kCount) == values + 251;
}

CASE(unique_with_nothing_to_drop) {
  const Ints expected = running_sums(Ints(kCount, 1));
  int* values = upload(expected);
  return thrust::unique(thrust::device, values, values + kCount) == values + kCount &&
         holds(values, expected);
}

CASE(reduce_by_key) {
  int* keys = upload(sorted(scattered()));
  int* counts = allocate<int>(251);
  thrust::reduce_by_key(thrust::device, keys, keys + kCount, filled(kCount, 1), allocate<int>(251), counts);
  return holds(counts, counts_of(scattered()));
}

CASE(upper_bound) {
  int* keys = upload(sorted(scattered()));
  int* ends = allocate<int>(251);
  thrust::upper_bound(thrust::device, keys, keys + kCount, thrust::counting_iterator<int>(0),
                      thrust::counting_iterator<int>(251), ends);
  return holds(ends, running_sums(counts_of(scattered())));
}

CASE(histogram) {
  int* values = upload(scattered());
  int* counts = allocate<int>(251);
  with_storage([&](void* storage, size_t& size) {
    cub::DeviceHistogram::HistogramEven(storage, size, values, counts, 252, 0, 251, kCount);
  });
  return holds(counts, counts_of(scattered()));
}

CASE(runs_of_equal_keys) {
  int* keys = upload(sorted(scattered()));
  int* lengths = allocate<int>(251);
  int* starts = allocate<int>(251);
  int* run_count = allocate<int>(1);
  with_storage([&](void* storage, size_t& size) {
    cub::DeviceRunLengthEncode::NonTrivialRuns(storage, size, keys, starts, lengths, run_count, kCount);
  });
  return holds(lengths, counts_of(scattered()));
}

CASE(segmented_reduce) {
  int* offsets = upload(Ints{0, 7, 7, 1016, kCount});
  int* ones = filled(kCount, 1);
  int* sums = allocate<int>(4);
  with_storage([&](void* storage, size_t& size) {
    cub::DeviceSegmentedReduce::Sum(storage, size, ones, sums, 4, offsets, offsets + 1);
  });
  return holds(sums, {7, 0, 1009, kCount - 1016});
}

// One block of 64 threads with 4 items each, of which the last few are never set.
constexpr int kValid = 251;
using Items = int[4];

template <class Primitive>
__global__ void in_one_block(int* data) {
  using Load = cub::BlockLoad<int, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Store = cub::BlockStore<int, 64, 4, cub::BLOCK_STORE_TRANSPOSE>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Primitive::Storage primitive;
    typename Store::TempStorage store;
  } shared;
  Items items;
  if (Primitive::kIsPadded) Load(shared.load).Load(data, items, kValid, 255);
  if (!Primitive::kIsPadded) Load(shared.load).Load(data, items, kValid);
  __syncthreads();
  Primitive::run(shared.primitive, items);
  __syncthreads();
  Store(shared.store).Store(data, items, kValid);
}

template <class Collective, bool IsPadded>
struct Using {
  using Used = Collective;
  using Storage = typename Collective::TempStorage[2];
  static constexpr bool kIsPadded = IsPadded;
};

template <class Primitive>
Ints after(const Ints& values) {
  int* data = upload(values);
  in_one_block<Primitive><<<1, 64>>>(data);
  return download(data, kValid);
}

struct BlockScan : Using<cub::BlockScan<int, 64>, false> {
  __device__ static void run(Storage& storage, Items& items) { Used(storage[0]).InclusiveSum(items, items); }
};
CASE(block_scan) { return after<BlockScan>(scattered(kValid)) == running_sums(scattered(kValid)); }

struct BlockReduce : Using<cub::BlockReduce<int, 64, cub::BLOCK_REDUCE_RAKING>, false> {
  __device__ static void run(Storage& storage, Items& items) {
    const int sum = Used(storage[0]).Sum(items[3], 61);
    if (threadIdx.x == 0) items[0] = sum;
  }
};
CASE(block_reduce) { return after<BlockReduce>(Ints(kValid, 1))[0] == 61; }

struct BlockRadixSort : Using<cub::BlockRadixSort<int, 64, 4>, true> {
  __device__ static void run(Storage& storage, Items& items) { Used(storage[0]).Sort(items); }
};
CASE(block_radix_sort) { return after<BlockRadixSort>(scattered(kValid)) == sorted(scattered(kValid)); }

struct BlockMergeSort : Using<cub::BlockMergeSort<int, 64, 4>, false> {
  __device__ static void run(Storage& storage, Items& items) {
    Used(storage[0]).Sort(items, Less(), kValid, 255);
  }
};
CASE(block_merge_sort) { return after<BlockMergeSort>(scattered(kValid)) == sorted(scattered(kValid)); }

struct BlockDiscontinuity : Using<cub::BlockDiscontinuity<int, 64>, false> {
  __device__ static void run(Storage& storage, Items& items) {
    const Items values{items[0], items[1], items[2], items[3]};
    Used(storage[0]).FlagHeads(items, const_cast<Items&>(values), Less());
  }
};
CASE(block_discontinuity) { return sum_of(after<BlockDiscontinuity>(sorted(scattered(kValid, 7)))) == 7; }

struct BlockHistogram : Using<cub::BlockHistogram<int, 64, 4, 256>, true> {
  __device__ static void run(Storage& storage, Items& items) {
    __shared__ int counts[256];
    Used(storage[0]).Histogram(items, counts);
    __syncthreads();
    for (int item = 0; item < 4; ++item) items[item] = counts[threadIdx.x * 4 + item];
  }
};
CASE(block_histogram) { return after<BlockHistogram>(scattered(kValid)) == counts_of(scattered(kValid)); }

struct WarpScan : Using<cub::WarpScan<int, 29>, false> {
  __device__ static void run(Storage& storage, Items& items) {
    if (threadIdx.x < 29) Used(storage[0]).InclusiveSum(items[0], items[0]);
  }
};
CASE(warp_scan) { return after<WarpScan>(Ints(kValid, 1))[28 * 4] == 29; }

struct WarpReduce : Using<cub::WarpReduce<int>, false> {
  __device__ static void run(Storage& storage, Items& items) {
    const int sum = Used(storage[threadIdx.x / 32]).Sum(items[3], 29);
    if (threadIdx.x % 32 == 0) items[0] = sum;
  }
};
CASE(warp_reduce) { return after<WarpReduce>(Ints(kValid, 1))[128] == 29; }

struct WarpMergeSort : Using<cub::WarpMergeSort<int, 4>, true> {
  __device__ static void run(Storage& storage, Items& items) {
    Used(storage[threadIdx.x / 32]).Sort(items, Less());
  }
};
CASE(warp_merge_sort) {
  const Ints values = after<WarpMergeSort>(scattered(kValid));
  return Ints(values.begin(), values.begin() + 128) == sorted(scattered(128));
}
