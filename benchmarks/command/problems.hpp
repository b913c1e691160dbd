// The benchmark's inputs and right answers, and the timing that every back end shares.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <random>
#include <string>
#include <vector>

// The inputs are small whole numbers, so that sums are exact in any order.
struct Problem {
  explicit Problem(const std::string& kernel, int scale) : name(kernel) {
    const bool is_square = name == "stencil" || name == "matmul" || name == "mandelbrot";
    n = scale * (name == "saxpy"        ? 1 << 20
                 : name == "stencil"    ? 512
                 : name == "matmul"     ? 192
                 : name == "mandelbrot" ? 256
                 : name == "sparse"     ? 1 << 16
                                        : 1 << 18);
    const auto side = static_cast<size_t>(n);
    threads = {side, is_square ? side : 1};
    block = is_square ? std::array<size_t, 2>{16, 16} : std::array<size_t, 2>{256, 1};
    std::minstd_rand random(n);
    for (size_t index = 0; index < threads[0] * threads[1] * (name == "sparse" ? 8 : 1); ++index) {
      a.push_back(static_cast<float>(random() % 8));
      b.push_back(static_cast<float>(random() % 8));
      indices.push_back(static_cast<int>(random() >> 4));
    }
    out.resize(threads[0] * threads[1]);
  }

  std::vector<float> answer() const {
    std::vector<float> expected(out.size());
    std::vector<int> bins(256);
    for (int at = 0; at < static_cast<int>(out.size()); ++at) {
      const int x = at % n;
      const int y = at / n;
      if (name == "saxpy") expected[at] = 2 * a[at];
      if (name == "stencil" && x > 0 && y > 0 && x < n - 1 && y < n - 1)
        expected[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] - 4 * a[at];
      if (name == "reduction") expected[at / 256] += a[at];
      if (name == "mandelbrot")
        expected[at] = static_cast<float>(escape_time(x * 3072 / n - 2048, y * 2048 / n - 1024));
      for (int k = 0, end = name == "matmul" ? n : 0; k < end; ++k)
        expected[at] += a[y * n + k] * b[k * n + x];
      for (int k = at * 8, end = name == "sparse" ? k + 8 : 0; k < end; ++k)
        expected[at] += a[k] * b[indices[k] & (n - 1)];
      ++bins[indices[at] & 255];
    }
    if (name == "histogram") std::memcpy(expected.data(), bins.data(), bins.size() * sizeof(int));
    return expected;
  }

  static int escape_time(int real, int imaginary) {
    int count = 0;
    for (int x = 0, y = 0; count < 64 && x * x + y * y <= 4 << 20; ++count) {
      const int next = ((x * x - y * y) >> 10) + real;
      y = ((x * y) >> 9) + imaginary;
      x = next;
    }
    return count;
  }

  std::string name;
  int n;
  std::array<size_t, 2> threads{};
  std::array<size_t, 2> block{};
  std::vector<float> a, b, out;
  std::vector<int> indices;
};

// Takes KERNEL REPEATS SCALE, and prints the seconds of the quickest run if the answer is right.
template <class Device>
int run_benchmark(char** argv) {
  const Problem problem(argv[1], std::stoi(argv[3]));
  Device device(problem);
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int repeat = std::stoi(argv[2]); repeat > 0; --repeat) {
    device.clear();
    const auto start = std::chrono::steady_clock::now();
    device.run();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  if (device.result() != problem.answer()) return 3;
  std::printf("%.9f\n", best.count());
  return 0;
}
