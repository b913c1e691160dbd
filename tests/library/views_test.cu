#include <numeric>

#include "support.hpp"

namespace {

using indices = std::vector<wc::index_t>;

std::vector<int> counting(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

constexpr int kStoreLine = __LINE__ + 1;
__global__ void store_at(wc::view<int, 2> matrix, int row, int column) { matrix(row, column) = -1; }

TEST(Views, CheckEachDimensionAndTouchNothingOnFailure) {
  wc::buffer<int> pool(counting(64));
  const wc::view table(pool.data() + 8, 7, 3);
  WC_LAUNCH(store_at, {1, 1}, table, 7, 0);
  const int launch_line = __LINE__ - 1;
  const wc::finding finding = only_finding();
  EXPECT_EQ(finding.kind, "out-of-bounds");
  EXPECT_EQ(finding.message, "`table` (argument 1), index (7, 0), extents (7, 3)");
  EXPECT_EQ(finding.line, kStoreLine);
  EXPECT_EQ(finding.kernel, "store_at");
  EXPECT_EQ(finding.argument, 1);
  EXPECT_EQ(finding.argument_name, "table");
  EXPECT_EQ(finding.extents, (indices{7, 3}));
  EXPECT_CONTAINS(finding.report, "views_test.cu:" + std::to_string(launch_line));

  WC_LAUNCH(store_at, {1, 1}, table, 0, 3);
  EXPECT_EQ(only_finding().index, (indices{0, 3}));
  WC_LAUNCH(store_at, {1, 1}, table, 1, -1);
  EXPECT_EQ(only_finding().index, (indices{1, -1}));
  std::vector<int> expected = counting(64);
  EXPECT_EQ(pool.to_host(), expected);

  WC_LAUNCH(store_at, {1, 1}, table, 6, 2);
  expected[8 + 20] = -1;
  EXPECT_EQ(pool.to_host(), expected);
}

template <class Index>
__global__ void locate(wc::view<char> bytes, Index index, wc::index_t* offset) {
  *offset = &bytes[index] - bytes.data();
}

TEST(Views, ReportIndicesAsWritten) {
  wc::buffer<char> bytes(4);
  wc::buffer<wc::index_t> offset(1);
  const auto message_for = [&](wc::view<char> view, auto index) {
    locate<<<1, 1>>>(view, index, offset.data());
    return only_finding().message;
  };
  EXPECT_EQ(message_for(bytes, -1), "a view, index -1, extent 4");
  EXPECT_CONTAINS(message_for(bytes, 0xFFFFFFFFU), "index 4294967295,");
  EXPECT_CONTAINS(message_for(bytes, (1LL << 32) + 1), "index 4294967297,");
  EXPECT_CONTAINS(message_for(bytes, ~0ULL), "index 18446744073709551615,");
  EXPECT_CONTAINS(message_for({}, 0), "index 0, extent 0");

  const wc::view huge(bytes.data(), 1LL << 33);  // Only addresses are taken.
  EXPECT_CONTAINS(message_for(huge, INT32_MIN), "index -2147483648, extent 8589934592");
  locate<<<1, 1>>>(huge, (1LL << 33) - 1, offset.data());
  EXPECT_EQ(offset.to_host()[0], (1LL << 33) - 1);
  locate<<<1, 1>>>(huge, INT32_MAX, offset.data());
  EXPECT_EQ(offset.to_host()[0], INT32_MAX);
}

__global__ void copy_elements(int count, wc::strided_view<const int> from, wc::view<int> to) {
  for (const auto i : wc::grid_stride(count)) to[i] = from[i];
}

wc::view<int> part(wc::buffer<int>& whole, int length) { return whole.view().subview(0, length); }

template <int Offset, int Length>
wc::view<int> fixed_part(wc::buffer<int>& whole) {
  return whole.view().subview(Offset, Length);
}

TEST(Views, AreNamedAsTheLaunchSpelledThem) {
  wc::buffer<int> pool(counting(16));
  WC_LAUNCH(copy_elements, wc::cover(5), 5, part(pool, 4), fixed_part<8, 8>(pool));
  EXPECT_EQ(only_finding().message, "`part(pool, 4)` (argument 2), index 4, extent 4");
  WC_LAUNCH(copy_elements, wc::cover(5), 5, part(pool, 8), fixed_part<8, 4>(pool));
  EXPECT_EQ(only_finding().message, "`fixed_part<8, 4>(pool)` (argument 3), index 4, extent 4");
}

TEST(Views, OfOneBufferAreToldApartOnOneLine) {
  wc::buffer<int> pool(counting(16));
  const wc::view<int> low = pool.view().subview(0, 6);
  const wc::view<int> high = pool.view().subview(8, 4);
  WC_LAUNCH(copy_elements, wc::cover(7), 7, low, high);
  const std::vector<wc::finding> findings = wc::take_findings();
  ASSERT_EQ(findings.size(), 2U) << reports_of(findings);
  EXPECT_EQ(findings[0].argument_name, "high");
  EXPECT_EQ(findings[1].argument_name, "low");
  EXPECT_EQ(findings[0].count + findings[1].count, 3U);
}

TEST(Views, CarryLabelsThroughAnyLaunch) {
  wc::buffer<int> source(counting(2));
  wc::buffer<int> target(3);
  source.set_label("weights");
  copy_elements<<<1, 3>>>(3, source, target);
  EXPECT_EQ(only_finding().message, "`weights`, index 2, extent 2");
  WC_LAUNCH(copy_elements, {1, 3}, 3, source, target);
  EXPECT_EQ(only_finding().message, "`weights` in `source` (argument 2), index 2, extent 2");
}

TEST(Views, FollowStrides) {
  wc::buffer<int, 2> matrix(counting(12), 3, 4);
  wc::buffer<int> out(3);
  const auto copied = [&](wc::strided_view<const int> from) {
    WC_LAUNCH(copy_elements, {1, 3}, 3, from, out);
    return out.to_host();
  };
  EXPECT_EQ(copied(matrix.view().slice<1>(2)), (std::vector<int>{2, 6, 10}));
  EXPECT_EQ(copied(matrix.view().subview({1, 1}, {2, 3}).slice(1)), (std::vector<int>{9, 10, 11}));
  EXPECT_EQ(copied({matrix.data() + 11, {3}, {-5}}), (std::vector<int>{11, 6, 1}));
}

__global__ void read_window(wc::view<const int, 2> image, int top, int row, int* out) {
  *out = image.subview({top, 1}, {2, 2})(row, 1);
}

TEST(Views, SubviewsKeepTheirArgumentAndTheirOwnBounds) {
  const wc::buffer<int, 2> image(counting(16), 4, 4);
  wc::buffer<int> out(1);
  WC_LAUNCH(read_window, {1, 1}, image, 2, 1, out.data());
  EXPECT_EQ(out.to_host()[0], 14);
  WC_LAUNCH(read_window, {1, 1}, image, 0, 2, out.data());
  const wc::finding inside = only_finding();
  EXPECT_EQ(inside.message, "`image` (argument 1), index (2, 1), extents (2, 2)");
  EXPECT_CONTAINS(inside.report, "relative to a subview");
  WC_LAUNCH(read_window, {1, 1}, image, 3, 0, out.data());
  EXPECT_EQ(only_finding().message,
            "`image` (argument 1), subview at (3, 1) of lengths (2, 2), extents (4, 4)");
}

template <class Index>
__global__ void sum_gathered(wc::view<const int> values, wc::view<const Index> places, wc::view<int> sum) {
  const wc::deferred_view gathered(values);
  for (const auto k : wc::indices(places.size())) sum[0] += gathered[places[k]];
}

TEST(Views, DeferredOnesReadZeroAndReportTheWorstIndex) {
  wc::buffer<int> pool(counting(16));
  wc::buffer<int> sum(1);
  const auto gather = [&](int length, auto... list) {
    const wc::buffer<std::common_type_t<decltype(list)...>> places(std::vector{list...});
    const wc::view<int> values = pool.view().subview(4, length);
    sum.zero();
    WC_LAUNCH(sum_gathered<std::common_type_t<decltype(list)...>>, {1, 1}, values, places, sum);
    return taken(&wc::finding::message);
  };
  EXPECT_EQ(gather(4, 0, 3), strings{});
  EXPECT_EQ(gather(4, 0, 6, 4, 3), strings{"`values` (argument 1), index 6, extent 4"});
  EXPECT_EQ(sum.to_host()[0], 4 + 7);
  EXPECT_EQ(gather(4, -2, 9), strings{"`values` (argument 1), index -2, extent 4"});
  EXPECT_EQ(gather(4, 1LL, -(1LL << 32)), strings{"`values` (argument 1), index -4294967296, extent 4"});
  EXPECT_EQ(gather(4, ~0U), strings{"`values` (argument 1), index 4294967295, extent 4"});
  EXPECT_EQ(gather(0, 0), strings{"`values` (argument 1), index 0, extent 0"});

  const wc::view<int> empty;
  WC_LAUNCH(sum_gathered<int>, {1, 1}, empty, empty, sum);
  EXPECT_SILENT();
}

__global__ void fill_first(int count, wc::view<int> cells) {
  for (const auto k : wc::indices(count)) cells[k] = k;
}

TEST(Views, AreStillCheckedInALoopOverAnotherCount) {
  wc::buffer<int> cells(9);
  for (const int count : {-1, 0, 9, 11}) WC_LAUNCH(fill_first, {1, 1}, count, cells);
  EXPECT_EQ(only_finding().index, indices{9});
  EXPECT_EQ(cells.to_host(), counting(9));
}

__global__ void count_in_shared(int shift, wc::view<int> totals) {
  __shared__ int storage[2][4];
  const auto bins = wc::view(storage).labeled("bins");
  if (threadIdx.x < 4) bins(0, threadIdx.x) = 0;
  __syncthreads();
  atomicAdd(&bins(0, threadIdx.x % 4 + shift), 1);
  __syncthreads();
  if (threadIdx.x < 3) atomicAdd(&totals[threadIdx.x], bins(0, threadIdx.x));
}

TEST(Views, WorkOnSharedArraysAndWithAtomics) {
  wc::buffer<int> totals(3);
  totals.zero();
  WC_LAUNCH(count_in_shared, {2, 32}, 0, totals);
  EXPECT_EQ(totals.to_host(), (std::vector<int>{16, 16, 16}));
  WC_LAUNCH(count_in_shared, {2, 32}, 1, totals);
  const wc::finding finding = only_finding();
  EXPECT_EQ(finding.message, "`bins`, index (0, 4), extents (2, 4)");
  EXPECT_EQ(finding.count, 16U);
}

struct level {
  int depth;
  wc::view<const int> starts, edges;
  WC_VIEWS(starts, edges)
};

struct hierarchy {
  wc::view<int> out;
  level levels[2];
  WC_VIEWS(out, levels)
};

__global__ void follow_edge(int edge, hierarchy graph) { graph.out[0] = graph.levels[1].edges[edge]; }

TEST(Views, InsideAStructAreNamedByTheirPath) {
  wc::buffer<int> numbers(counting(4));
  wc::buffer<int> out(1);
  const hierarchy mesh{out, {{0, numbers, numbers}, {1, numbers, numbers}}};
  for (const int edge : {3, 4}) WC_LAUNCH(follow_edge, {1, 1}, edge, mesh);
  EXPECT_EQ(only_finding().message, "`mesh.levels[1].edges` (argument 2), index 4, extent 4");
  EXPECT_EQ(out.to_host()[0], 3);
}

enum class body { id, mass };

__global__ void weigh(wc::soa_view<const int, float> bodies, int from, int to) {
  const int id = bodies.get<0>(from);
  bodies.field<body::mass>()[to] = static_cast<float>(id);
}

TEST(Views, OfAStructureOfArraysNameTheField) {
  const wc::buffer<int> ids(counting(2));
  wc::buffer<float> masses(std::vector<float>{5, 5});
  masses.set_label("mass");
  const wc::soa_view<const int, float> bodies(ids, masses);
  WC_LAUNCH(weigh, {1, 1}, bodies, 1, 0);
  EXPECT_EQ(masses.to_host(), (std::vector<float>{1, 5}));
  WC_LAUNCH(weigh, {1, 1}, bodies, 2, 0);
  EXPECT_EQ(only_finding().message, "field 0 of `bodies` (argument 1), index 2, extent 2");
  WC_LAUNCH(weigh, {1, 1}, bodies, 0, 2);
  EXPECT_EQ(only_finding().message, "field 1 `mass` of `bodies` (argument 1), index 2, extent 2");
}

TEST(Buffers, CopyEitherWayAndCheckSizes) {
  wc::buffer<int, 2> matrix(counting(6), 2, 3);
  wc::buffer<int> flat(6);
  flat.copy_from(matrix);
  std::vector<int> host(6);
  flat.copy_to(host);
  EXPECT_EQ(host, counting(6));

  using refusal = std::invalid_argument;
  wc::buffer<int, 2> transposed(3, 2);
  EXPECT_CONTAINS(thrown_by<refusal>([&] { flat.copy_from(counting(7)); }),
                  "a buffer of extent 6 and an array of extent 7");
  EXPECT_CONTAINS(thrown_by<refusal>([&] { matrix.copy_to(transposed); }), "extents (3, 2)");
  EXPECT_CONTAINS(thrown_by<refusal>([&] { wc::buffer<int>{matrix.view().slice<1>(0)}; }), "not dense");
  EXPECT_CONTAINS(thrown_by<refusal>([] { wc::buffer<int>{-1}; }), "views_test.cu");
  EXPECT_CONTAINS(thrown_by<refusal>([] { wc::buffer<int, 2>(1LL << 31, 1LL << 31); }), "cannot have");
  EXPECT_CONTAINS(thrown_by<wc::cuda_error>([] { wc::buffer<char>{1LL << 50}; }),
                  "cudaErrorMemoryAllocation");
  EXPECT_TRUE(wc::buffer<int>(0).to_host().empty());
}

TEST(Buffers, MoveAndFreeTheirMemory) {
  wc::buffer<int> first(counting(3));
  const int* address = first.data();
  wc::buffer<int> second = std::move(first);
  EXPECT_EQ(first.data(), nullptr);  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(second.to_host(), counting(3));
  second = {};
  cudaPointerAttributes attributes{};
  WC_CUDA(cudaPointerGetAttributes(&attributes, address));
  EXPECT_EQ(attributes.type, cudaMemoryTypeUnregistered);
}

static_assert(!std::is_convertible_v<wc::buffer<int>, wc::view<const int>>, "a view of a temporary dangles");
static_assert(!std::is_convertible_v<const wc::buffer<int>&, wc::view<int>>);
static_assert(!std::is_convertible_v<wc::strided_view<int>, wc::view<int>>);
static_assert(std::is_trivially_copyable_v<wc::view<int, 2>>);

TEST(Buffers, PinnedOnesServeKernelsAndAsynchronousCopies) {
  wc::pinned_buffer<int> host(counting(3));
  wc::buffer<int> device(3);
  host[2] = 9;
  device.copy_from_async(host, cudaStreamPerThread);
  host.zero(cudaStreamPerThread);
  WC_LAUNCH(copy_elements, wc::cover(3).on(cudaStreamPerThread), 3, device, host);
  wc::synchronize(cudaStreamPerThread);
  EXPECT_EQ(host(2), 9);
  EXPECT_THROW(host[3], wc::kernel_error);
}

struct tally : wc::managed_object {
  int value = 4;
};

TEST(Managed, BuffersAndObjectsAreSharedWithTheHost) {
  wc::managed_buffer<int> shared(1);
  const auto object = std::make_unique<tally>();
  WC_LAUNCH(copy_elements, {1, 1}, 1, wc::view(&object->value, 1), shared);
  wc::synchronize();
  EXPECT_EQ(shared[0], 4);
  for (const void* address : {static_cast<void*>(shared.data()), static_cast<void*>(object.get())}) {
    cudaPointerAttributes attributes{};
    WC_CUDA(cudaPointerGetAttributes(&attributes, address));
    EXPECT_EQ(attributes.type, cudaMemoryTypeManaged);
  }
}

}  // namespace
