// Explains the misuse of texture and surface objects. The other detectors check the memory behind them.
#pragma once

#include "detect/reporter.hpp"
#include "machine/texture.hpp"

namespace warpcheck::detect {

class TextureFaults final : public machine::TextureObserver {
 public:
  explicit TextureFaults(Reporter& reporter) : reporter_(reporter) {}

  void on_bad_handle(const Place& place, uint64_t handle, bool wants_surface) override;
  void on_outside_surface(const Place& place, const machine::Texture& surface, bool writes, uint32_t size,
                          std::array<int64_t, 3> coordinates) override;

 private:
  Reporter& reporter_;
};

}  // namespace warpcheck::detect
