// One kernel moved over to views, one argument at a time: see docs/adopting-views.md. Until the last step it
// reads one column too far, which stays inside the allocation, so that no sanitizer can see it.
#include <cstdio>

#include <warpcheck/warpcheck.hpp>

namespace wc = warpcheck;

constexpr int kHeight = 4;
constexpr int kWidth = 5;
constexpr int kPitch = 8;

__global__ void original(const float* image, int pitch, float* slopes, int height, int width) {
  const int x = threadIdx.x;
  const int y = blockIdx.x;
  if (y < height && x < width) slopes[y * width + x] = image[y * pitch + x + 1] - image[y * pitch + x];
}

__global__ void one_view(const float* image, int pitch, wc::view<float, 2> slopes) {
  const int x = threadIdx.x;
  const int y = blockIdx.x;
  if (y < slopes.extent(0) && x < slopes.extent(1)) {
    slopes(y, x) = image[y * pitch + x + 1] - image[y * pitch + x];
  }
}

__global__ void two_views(wc::view<const float, 2> image, wc::view<float, 2> slopes) {
  const int x = threadIdx.x;
  const int y = blockIdx.x;
  if (y < slopes.extent(0) && x < slopes.extent(1)) slopes(y, x) = image(y, x + 1) - image(y, x);
}

__global__ void corrected(wc::view<const float, 2> image, wc::view<float, 2> slopes) {
  for (const auto y : wc::grid_stride(slopes.extent(0), wc::axis::y)) {
    for (const auto x : wc::grid_stride(slopes.extent(1))) {
      slopes(y, x) = x + 1 < image.extent(1) ? image(y, x + 1) - image(y, x) : 0;
    }
  }
}

void show(const char* step) {
  const std::vector<wc::finding> findings = wc::take_findings();
  std::printf("%s: %s\n", step, findings.empty() ? "nothing found" : findings[0].message.c_str());
}

int main() {
  float* pixels = nullptr;
  float* results = nullptr;
  WC_CUDA(cudaMalloc(&pixels, kHeight * kPitch * sizeof(float)));
  WC_CUDA(cudaMalloc(&results, kHeight * kWidth * sizeof(float)));
  WC_CUDA(cudaMemset(pixels, 0, kHeight * kPitch * sizeof(float)));

  original<<<kHeight, 32>>>(pixels, kPitch, results, kHeight, kWidth);
  show("pointers");

  const wc::view slopes(results, kHeight, kWidth);
  one_view<<<kHeight, 32>>>(pixels, kPitch, slopes);
  show("one view");

  const wc::view<const float, 2> image(pixels, {kHeight, kWidth}, {kPitch, 1});
  WC_LAUNCH(two_views, {kHeight, 32}, image, slopes);
  show("two views");

  WC_LAUNCH(corrected, wc::cover({kWidth, kHeight}), image, slopes);
  show("corrected");

  WC_CUDA(cudaFree(pixels));
  WC_CUDA(cudaFree(results));
}
