#include "machine/native/residents.hpp"

namespace warpcheck::machine::native {

std::optional<Resident> Residents::in_vacant_banks(Slot slot, bool is_wide) const {
  uint32_t vacant = all_banks_;
  for (const Resident& resident : residents_) vacant &= ~banks_of(resident);
  if (std::popcount(vacant) < (is_wide ? 2 : 1)) return std::nullopt;
  return Resident{slot, is_wide, false, {std::countr_zero(vacant), std::countr_zero(vacant & (vacant - 1))}};
}

Resident Residents::make_room_for_result(Run rest) {
  const Op& op = *rest[0].op;
  const bool is_wide = width_of(op.site->operands[0].type) == Width::wide;
  const auto next_use = [&](const Resident& resident) { return next_use_of(resident.slot, rest); };
  std::erase_if(residents_, [&](const Resident& resident) { return !next_use(resident); });
  const auto can_be_overwritten = [&](const Resident& resident) {
    return reads(op, resident.slot) && (resident.is_wide || !is_wide);
  };
  const auto taking_over = [&](const Resident& input) {
    return Resident{op.slots[0], is_wide, false, input.banks};
  };
  for (const Resident& resident : residents_) {
    if (can_be_overwritten(resident) &&
        (resident.slot == op.slots[0] || !next_use_of(resident.slot, rest.subspan(1))))
      return taking_over(resident);
  }
  for (;;) {
    if (const std::optional<Resident> result = in_vacant_banks(op.slots[0], is_wide)) return *result;
    const auto last_needed = std::ranges::max_element(residents_, {}, next_use);
    keep_in_frame(*last_needed);
    if (can_be_overwritten(*last_needed)) return taking_over(*last_needed);
    residents_.erase(last_needed);
  }
}

void Residents::add(const Resident& resident) {
  std::erase_if(residents_, [&](const Resident& other) {
    return other.slot == resident.slot || (banks_of(other) & banks_of(resident)) != 0;
  });
  residents_.push_back(resident);
}

void Residents::keep_in_frame(Resident& resident) {
  if (!std::exchange(resident.is_stored, true)) store_(resident);
}

}  // namespace warpcheck::machine::native
