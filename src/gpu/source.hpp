// The device code behind a module or a library that the program has loaded.
#pragma once

#include <map>
#include <span>

#include "rewrite/unit.hpp"

namespace warpcheck::gpu {

class Source {
 public:
  Source() = default;
  // The image is PTX, a cubin, a fat binary or nvcc's wrapper of some. Unless the program has promised to
  // keep it, what may be needed is copied.
  Source(const void* image, bool is_preserved);

  // An input to a link, which may also be a host object or an archive.
  void add_input(std::string_view bytes);

  // The PTX that the driver's code was made from, given the architecture that it says that had. Throws
  // ptx::Error, with a clause that says why there is none.
  const rewrite::Units& units(int ptx_arch, int device_arch);

 private:
  void add_fatbin(std::span<const std::byte> fatbin, bool is_preserved);

  std::vector<std::span<const std::byte>> fatbins_;
  std::vector<std::shared_ptr<std::vector<std::byte>>> copies_;
  std::vector<std::string> texts_;
  std::map<std::pair<int, int>, rewrite::Units> units_;
};

}  // namespace warpcheck::gpu
