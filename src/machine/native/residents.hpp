// Chooses which of the warp's registers are kept in the processor's during a run. Those are handed out in
// banks, of which a narrow register takes one and a wide register two.
#pragma once

#include <algorithm>
#include <bit>

#include "machine/native/run.hpp"

namespace warpcheck::machine::native {

struct Resident {
  Slot slot;
  bool is_wide;
  bool is_stored;  // The frame has its value too.
  std::array<int, 2> banks;
};

class Residents {
 public:
  // `store` writes the code that copies a resident to the frame.
  Residents(int bank_count, std::function<void(const Resident&)> store)
      : all_banks_((1U << bank_count) - 1), store_(std::move(store)) {}

  void clear() { residents_.clear(); }
  // Null if the value is only in the frame.
  const Resident* find(Slot slot) const {
    const auto found = std::ranges::find(residents_, slot, &Resident::slot);
    return found != residents_.end() ? &*found : nullptr;
  }

  // Empty if too few banks are vacant.
  std::optional<Resident> in_vacant_banks(Slot slot, bool is_wide) const;
  // Finds banks for the first step's result. They may be those of an input that is at least as wide.
  Resident make_room_for_result(Run rest);
  // Whatever had its slot or its banks is forgotten.
  void add(const Resident& resident);

 private:
  static uint32_t banks_of(const Resident& resident) {
    return 1U << resident.banks[0] | (resident.is_wide ? 1U << resident.banks[1] : 0);
  }
  void keep_in_frame(Resident& resident);

  const uint32_t all_banks_;
  const std::function<void(const Resident&)> store_;
  std::vector<Resident> residents_;
};

}  // namespace warpcheck::machine::native
