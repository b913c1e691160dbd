// The code that the docs quote, where no example has it.
#include <warpcheck/gtest.hpp>

namespace wc = warpcheck;

WC_HOST_DEVICE int clamp(int value, int least, int most) {
  return value < least ? least : value > most ? most : value;
}

__device__ int warp_sum(int value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

CUDA_TEST(Clamp, KeepsToTheRange) { EXPECT_EQ(clamp(7, 0, 5), 5); }

CUDA_KERNEL_TEST(WarpSum, AddsEveryLane, 2, 64) {
  EXPECT_EQ(warp_sum(1), 32) << "in warp " << threadIdx.x / 32;
}

class Table : public testing::Test {
 public:
  struct views {
    wc::view<const int> keys;
    WC_VIEWS(keys)
  };
  views kernel_data() { return {keys_}; }

 private:
  wc::buffer<int> keys_{std::vector{1, 4, 9}};
};

CUDA_KERNEL_TEST_F(Table, IsSorted, 1, 2) { EXPECT_LT(keys[threadIdx.x], keys[threadIdx.x + 1]); }

TEST(Arrays, Match) {
  const std::vector<int> expected_indices{3, 1, 2};
  const wc::buffer<int> indices(expected_indices);
  const std::vector<float> reference{1, 2};
  const wc::buffer<float> image(std::vector<float>{1, 2.000001F});
  WC_EXPECT_ARRAY_EQ(indices, expected_indices);
  WC_EXPECT_ARRAY_NEAR(image, reference, wc::relative(1e-5) + wc::absolute(1e-8));
  wc::array_comparison result = wc::compare(image, reference, wc::ulps(4));
  EXPECT_TRUE(result);
}

__global__ void check_halo(wc::view<const int, 2> tile, wc::view<const int, 2> image, int left, int weight) {
  const int y = threadIdx.x;
  const int row = y;
  const bool is_edge = y == 0;
  WC_EXPECT_IN("halo", tile(y, 0) == image(row, left), "row {}", row);
  WC_ASSERT_IN(is_edge ? "edge" : "interior", weight > 0);
}

TEST(Categories, AreSilentWhenChecksHold) {
  const wc::buffer<int, 2> image(std::vector{1, 1, 2, 2}, 2, 2);
  WC_LAUNCH(check_halo, {1, 2}, image, image, 1, 1);
  EXPECT_NO_THROW(wc::synchronize());
}

struct graph {
  wc::view<const int> starts, edges;
  WC_VIEWS(starts, edges)
};

template <class T, int Factor>
__global__ void scale(graph mesh, wc::view<T> out) {
  for (const auto i : wc::grid_stride(out.size())) out[i] = Factor * mesh.edges[mesh.starts[i]];
}

TEST(Launches, TakeEveryPart) {
  const wc::buffer<int> numbers(std::vector{1, 0});
  const graph mesh{numbers, numbers};
  const int n = 2;
  wc::buffer<float> out(n);
  const auto kernel = scale<float, 1>;
  const dim3 grid(1);
  const dim3 block(n);
  const size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
  WC_LAUNCH(kernel, {grid, block, shared_bytes, stream}, mesh, out);
  WC_LAUNCH(scale<float, 4>, wc::cover(n).with_shared_bytes(1024).on(stream), mesh, out);
  EXPECT_EQ(out.to_host(), (std::vector<float>{0, 4}));
}

__global__ void fill(wc::view<float> out) {
  for (const auto i : wc::grid_stride(out.size())) out[i] = static_cast<float>(i);
}

TEST(Fill, IsTheSameForEveryShape) {
  wc::sweep().any_block().grid_stride().run(wc::same_for_every_shape([](const wc::sweep_case& c) {
    wc::buffer<float> out(c.size.x);
    WC_LAUNCH(fill, c.launch, out);
    return out;
  }));
}
