// The bytes that a warp's access touches, for the check of definedness.
#pragma once

#include "machine/access.hpp"

namespace warpcheck::detect {

// In its methods, `start` is added to the offsets.
class TouchedBytes {
 public:
  // It goes on referring to the offsets.
  TouchedBytes(const machine::Access& access, const machine::Offsets& offsets)
      : offsets_(offsets),
        lanes_(access.lanes),
        size_(access.mode.size),
        stride_(access.region->lane_stride) {
    using enum machine::Access::Pattern;
    if (stride_ != 0) return;
    if (access.pattern != scattered) {
      lanes_in_range_ = machine::kWarpSize;
      range_size_ = size_ * (access.pattern == contiguous ? machine::kWarpSize : 1);
    } else if (access.has_contiguous_eights()) {
      lanes_in_range_ = machine::kEight;
      range_size_ = size_ * machine::kEight;
    }
  }
  explicit TouchedBytes(const machine::Access& access) : TouchedBytes(access, access.offsets) {}

  template <class Bytes>
  bool are_defined_in(const Bytes& bytes, uint64_t start) const {
    if (lanes_in_range_ == 0) return bytes.are_defined(lanes_, size_, offsets_from(start));
    for (int lane = 0; lane < machine::kWarpSize; lane += lanes_in_range_) {
      if (!bytes.is_defined(start + offsets_[lane], range_size_)) return false;
    }
    return true;
  }

  // `is_alone` says that no other thread is changing the shadow.
  template <class Bytes>
  void define_in(Bytes& bytes, uint64_t start, bool is_alone, machine::Lanes left_out = 0) const {
    if (lanes_in_range_ == 0 || left_out != 0)
      return bytes.define(lanes_ & ~left_out, size_, offsets_from(start), is_alone);
    for (int lane = 0; lane < machine::kWarpSize; lane += lanes_in_range_)
      bytes.define(start + offsets_[lane], range_size_);
  }

 private:
  // A loop can keep this in registers.
  struct OffsetOf {
    uint64_t operator()(int lane) const { return first + from_base[lane] + stride * lane; }

    uint64_t first;
    const uint32_t* from_base;
    uint64_t stride;
  };

  OffsetOf offsets_from(uint64_t start) const {
    return {start + offsets_.base, offsets_.from_base.data(), stride_};
  }

  const machine::Offsets& offsets_;
  machine::Lanes lanes_;
  uint32_t size_;
  uint32_t stride_;
  // Where the lanes make a few ranges of bytes, these say how. Otherwise they are 0.
  int lanes_in_range_ = 0;
  uint32_t range_size_ = 0;
};

}  // namespace warpcheck::detect
