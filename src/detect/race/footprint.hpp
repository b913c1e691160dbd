// The global memory that one operation on a stream touched.
#pragma once

#include "detect/race/hand_overs.hpp"
#include "detect/race/lines.hpp"
#include "detect/race/places.hpp"

namespace warpcheck::detect {

// The same bytes in each of a run of lines.
struct Touch {
  using Bytes = std::array<uint64_t, 2>;

  uint64_t address = 0;
  uint64_t end = 0;
  Bytes bytes{};
  const AccessPlace* place = nullptr;  // Null outside kernels.
  bool is_write = false;
  bool is_atomic = false;
  bool follows_acquire = false;  // These two are as HandOvers has them.
  bool precedes_release = false;
};

class Footprint {
 public:
  struct Overlap {
    const Touch* own;
    const Touch* other;
    uint64_t address;
    bool is_excused = false;
  };

  // Outside kernels, what a call's argument reaches.
  struct NamedRange {
    std::string name;
    uint64_t address = 0;
    uint64_t size = 0;
    bool is_write = false;
  };

  void add(const Touch& touch);
  void add_range(uint64_t address, uint64_t size, bool is_write);
  void name_range(NamedRange range) { names_.push_back(std::move(range)); }
  // Empty if the address has no name.
  std::string name_at(uint64_t address, bool is_write) const;
  void set_flags(std::shared_ptr<const HandOverFlags> flags) { flags_ = std::move(flags); }
  size_t size() const { return touches_.size(); }
  // In order of address.
  std::span<const Touch> sorted_touches() {
    sort();
    return touches_;
  }

  // The first byte that one writes and the other touches. One that an exemption covers is given only if there
  // is no other. `is_signalled`: the other came before a copy to a flag that this one polled.
  std::optional<Overlap> conflict_with(Footprint& other, bool is_signalled = false);
  // It is the same for two that conflict with the same others.
  uint64_t digest();

 private:
  void sort();

  std::vector<Touch> touches_;
  std::vector<NamedRange> names_;
  std::array<size_t, 16> latest_{};  // Where runs may go on, by a hash of their place.
  bool is_sorted_ = true;
  std::shared_ptr<const HandOverFlags> flags_;  // Null unless it is of a kernel that acquired or released.
};

}  // namespace warpcheck::detect
