// A sum that is right at every convenient size. The sweep finds the sizes at which it is not.
#include <warpcheck/gtest.hpp>

namespace wc = warpcheck;

constexpr int kBlock = 128;

// In the faulty form the last block's spare threads do not clear their part of `partial`, which still holds
// what they added up for the previous row.
template <bool IsCorrected>
__global__ void sum_rows(wc::view<const int, 2> table, wc::view<int> sums) {
  __shared__ int partial[kBlock];
  const wc::index_t column = wc::thread_index();
  partial[threadIdx.x] = 0;
  for (const auto row : wc::indices(table.extent(0))) {
    if (column < table.extent(1)) {
      partial[threadIdx.x] = table(row, column);
    } else if (IsCorrected) {
      partial[threadIdx.x] = 0;
    }
    __syncthreads();
    for (int stride = 1; stride < kBlock; stride *= 2) {
      if ((threadIdx.x + 1) % (2 * stride) == 0) partial[threadIdx.x] += partial[threadIdx.x - stride];
      __syncthreads();
    }
    if (threadIdx.x == kBlock - 1) atomicAdd(&sums[row], partial[threadIdx.x]);
  }
}

template <bool IsCorrected>
void sum_two_rows(const wc::sweep_case& c) {
  const wc::index_t n = c.size.x;
  const wc::buffer<int, 2> table(std::vector<int>(2 * n, 1), 2, n);
  wc::buffer<int> sums(2);
  sums.zero();
  WC_LAUNCH(sum_rows<IsCorrected>, c.launch, table, sums);
  WC_EXPECT_ARRAY_EQ(sums, std::vector<int>(2, static_cast<int>(n)));
}

TEST(SumRows, Faulty) { wc::sweep().block(kBlock).max_elements(5000).run(sum_two_rows<false>); }

TEST(SumRows, Corrected) { wc::sweep().block(kBlock).max_elements(5000).run(sum_two_rows<true>); }
