// Which checks a launch needs: those that its proof leaves open, given the memory that its pointers point to.
#pragma once

#include "rewrite/proof/proof.hpp"

namespace warpcheck::rewrite {

struct Check {
  bool is_empty() const { return !tests_bounds && !tests_alignment; }
  // The bounds are found in the table of all memory, as the kernel runs.
  bool looks_up() const {
    return tests_bounds && (root.kind == Root::Kind::unknown || root.kind == Root::Kind::loaded);
  }
  bool operator==(const Check&) const = default;

  bool tests_bounds = false;
  bool tests_alignment = false;
  Root root;
};

// One for each site.
using Plan = std::vector<Check>;

size_t checks_in(const Plan& plan);

// What an argument may be used to reach, in bytes from it.
struct Room {
  int64_t begin = 0;
  int64_t end = 0;
  uint64_t pointer = 0;
  bool is_vague = false;  // It may be meant for any memory that is live.
};

struct Rooms {
  std::function<Room(uint32_t offset)> of_argument;
  uint32_t dynamic_shared_size = 0;
};

Plan plan_for(const KernelCode& code, const Proof& proof, const Rooms& rooms);

// Whether code that was made for the first plan does all that the second asks, and no check that is wrong for
// it.
bool serves(const Plan& made, const Plan& needed, const Proof& proof);
// A plan that serves where the second does, and keeps as many of the first's checks as it can.
Plan joined(const Plan& earlier, const Plan& needed, const Proof& proof);

// What must hold of one argument for a plan to serve another launch with the same proof and shared memory.
struct Demand {
  bool is_met_by(const Room& room) const {
    return room.is_vague == is_vague && room.begin <= begin && end <= room.end &&
           room.pointer % alignment == 0;
  }

  uint32_t argument = 0;  // Its offset.
  bool is_vague = false;
  int64_t begin = INT64_MAX;
  int64_t end = INT64_MIN;
  uint32_t alignment = 1;
};
std::vector<Demand> demands_of(const KernelCode& code, const Proof& proof, const Plan& plan,
                               const Rooms& rooms);

}  // namespace warpcheck::rewrite
