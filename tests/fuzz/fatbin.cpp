#include "ptx/fatbin.hpp"

#include "ptx/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, size_t size) {
  namespace ptx = warpcheck::ptx;
  try {
    const std::vector<ptx::Image> images = ptx::images_in({data, size});
    if (const ptx::Image* image = ptx::best_ptx(images, 80)) ptx::text_of(*image);
  } catch (const ptx::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is the right answer to damage.
  }
  return 0;
}
