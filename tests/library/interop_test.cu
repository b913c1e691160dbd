#include <thrust/device_vector.h>
#include <thrust/for_each.h>
#include <cuda/std/mdspan>
#include <cuda/std/span>

#include "support.hpp"

namespace {

struct require_even {
  __host__ __device__ void operator()(int value) const { WC_ASSERT(value % 2 == 0); }
};

__global__ void read_at(wc::view<const int> values, int index) { WC_EXPECT(values[index] == 7); }

__global__ void read_cell(wc::strided_view<const int, 2> cells, int row, int column) {
  WC_EXPECT(cells(row, column) == 7);
}

TEST(Interop, ChecksWorkInThrustFunctors) {
  const int elements[] = {2, 4, 7, 8};
  const thrust::device_vector<int> values(elements, elements + 4);
  thrust::for_each(values.begin(), values.begin() + 2, require_even{});
  EXPECT_SILENT();
  thrust::for_each(values.begin(), values.end(), require_even{});
  EXPECT_EQ(only_finding().values, "1 == 0");
}

TEST(Interop, ViewsComeFromVectorsAndSpans) {
  const int elements[] = {0, 0, 7, 0, 0, 0};
  thrust::device_vector<int> values(elements, elements + 6);
  int* data = values.data().get();
  const cuda::std::mdspan<int, cuda::std::dextents<int, 2>> by_rows(data, 2, 3);
  const cuda::std::mdspan<int, cuda::std::dextents<int, 2>, cuda::std::layout_left> by_columns(data, 2, 3);
  WC_LAUNCH(read_at, {1, 1}, values, 2);
  WC_LAUNCH(read_at, {1, 1}, cuda::std::span<int>(data + 1, 2), 1);
  WC_LAUNCH(read_cell, {1, 1}, by_rows, 0, 2);
  WC_LAUNCH(read_cell, {1, 1}, by_columns, 0, 1);
  EXPECT_SILENT();

  WC_LAUNCH(read_at, {1, 1}, values, 6);
  EXPECT_EQ(only_finding().message, "`values` (argument 1), index 6, extent 6");
  WC_LAUNCH(read_at, {1, 1}, cuda::std::span<int>(data, 2), 2);
  EXPECT_EQ(only_finding().message, "`cuda::std::span<int>(data, 2)` (argument 1), index 2, extent 2");
  WC_LAUNCH(read_cell, {1, 1}, by_columns, 2, 0);
  EXPECT_EQ(only_finding().message, "`by_columns` (argument 1), index (2, 0), extents (2, 3)");
  EXPECT_THROW((wc::view<int, 2>(by_columns)), wc::kernel_error);
}

}  // namespace
