// Compiled with checks disabled, and with the checks deleted. The machine code must be the same.
#include <warpcheck/check.hpp>
#include <warpcheck/view.hpp>

#ifdef DELETE_CHECKS
#define CHECK(...)
#define AT(view, i) view.data()[i]
#else
#define CHECK(...) __VA_ARGS__
#define AT(view, i) view[i]
#endif

__global__ void gather(warpcheck::view<const float> table, const int* rows, warpcheck::view<float> out) {
  const int i = static_cast<int>(threadIdx.x);
  CHECK(WC_ASSERT(rows[i] >= 0, "entry {} is negative", i));
  AT(out, i) = AT(table, rows[i]);
  CHECK(WC_EXPECT(out[i] < 1e6F));
}
