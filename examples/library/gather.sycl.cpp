// Two bad row numbers are reported, and then the same queue runs the corrected input.
#include <warpcheck/sycl.hpp>

#include <cstdio>

namespace wc = warpcheck;

void gather(sycl::queue& queue, sycl::buffer<float, 2>& table, wc::view<const int> rows,
            wc::view<float> out) {
  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor entries(table, handler, sycl::read_only);
    handler.parallel_for(sycl::range(out.size()), [=](sycl::id<1> i) {
      if (!WC_EXPECT(rows[i] >= 0, "entry {} is negative", i)) return;
      out[i] = wc::view_of(entries).labeled("table")(rows[i], 0);
    });
  });
  wc::synchronize(queue);
}

int main() {
  sycl::queue queue;
  const std::vector<float> halves(7 * 3, 0.5F);
  sycl::buffer<float, 2> table(halves.data(), {7, 3});
  const wc::view rows(sycl::malloc_shared<int>(3, queue), 3);
  const wc::view out(sycl::malloc_shared<float>(3, queue), 3);
  rows[0] = 6;
  rows[1] = -3;
  rows[2] = 7;
  try {
    gather(queue, table, rows, out);
  } catch (const wc::kernel_error& error) {
    std::puts(error.what());
  }

  rows[1] = rows[2] = 0;
  gather(queue, table, rows, out);
  std::printf("row 6 starts with %g\n", out[0]);
  sycl::free(rows.data(), queue);
  sycl::free(out.data(), queue);
}
