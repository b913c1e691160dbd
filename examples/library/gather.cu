// Assertions, views, buffers and a launch. Row 7 does not exist, and the report says so.
#include <cstdio>

#include <warpcheck/warpcheck.hpp>

namespace wc = warpcheck;

__global__ void gather(wc::view<const float, 2> table, wc::view<const int> rows, wc::view<float> out) {
  for (auto i : wc::grid_stride(out.size())) {
    WC_ASSERT(rows[i] >= 0, "entry {} is negative", i);
    out[i] = table(rows[i], 0);
    WC_EXPECT(out[i] < 1e6F);
  }
}

std::vector<float> first_column(const wc::buffer<float, 2>& table, const std::vector<int>& wanted) {
  const wc::buffer<int> rows(wanted);
  wc::buffer<float> out(rows.size());
  WC_LAUNCH(gather, wc::cover(out.size()), table, rows, out);
  return out.to_host();
}

int main() {
  const wc::buffer<float, 2> table(std::vector<float>(21, 0.5F), 7, 3);
  try {
    first_column(table, {0, -3, 7});
  } catch (const wc::kernel_error& error) {
    std::puts(error.what());
  }
  // The context is still good.
  std::printf("row 6 starts with %g\n", first_column(table, {6})[0]);
}
